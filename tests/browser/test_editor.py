import re

from playwright.sync_api import expect

from tests.browser.editing import (
    CUSTOMERS,
    command,
    editor_text,
    open_file,
    replace,
    save,
    save_elsewhere,
    select_text,
    write,
)
from tests.browser.layout import expect_whole_graph
from tests.helpers import wait_until


def completions(page):
    return page.locator(".cm-tooltip-autocomplete")


def test_compiled_panel_and_its_tabs(page, example, check_look):
    open_file(page, example, "definitions/marts/orders.sqlx")
    expect(page.locator("#freshness")).to_have_text("SQL up to date")
    expect(page.locator("#fold-before")).not_to_contain_text("MAX(")
    page.get_by_role("button", name="Incremental").click()
    expect(page.locator("#fold-before")).to_contain_text("MAX(")
    page.get_by_text("Statements to run").click()
    expect(page.locator("#fold-statements")).to_contain_text("create or replace table")
    check_look(page, "editor")

    page.locator("#compiled-sql a").first.click()
    expect(page).to_have_url(re.compile("staging/"))
    page.go_back()
    expect(page.locator("#open-files [aria-current]")).to_have_text("orders.sqlx")

    page.get_by_role("tab", name="Details").click()
    expect(page.locator("#details")).to_contain_text("Unique key")
    page.get_by_role("tab", name="Columns").click()
    page.locator("#columns").get_by_role("link", name="revenue").click()
    expect(page.locator("#lineage")).to_contain_text("quantity")
    check_look(page, "editor-columns")
    page.reload()
    expect(page.locator("#columns")).to_contain_text("order_id")

    page.set_viewport_size({"width": 900, "height": 700})
    expect(page.locator("#drawer #compiled-sql")).to_be_visible()
    page.set_viewport_size({"width": 420, "height": 700})
    page.get_by_role("button", name="Files", exact=True).click()
    expect(page.locator("#editor")).to_be_hidden()
    check_look(page, "editor-phone")


def test_problems_show_while_typing_and_then_on_every_page(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    replace(page, "c.customer_name", "/* 😀 */ c.customer_nam")
    expect(page.locator("#problem-status")).to_contain_text("in unsaved edits")
    expect(page.locator(".cm-lintRange-error")).to_have_text("customer_nam")
    page.reload()
    expect(page.locator("#edit-problems")).to_contain_text("customer_nam")
    save(page)
    expect(page.locator("#problem-rows")).to_contain_text("customer_nam")
    expect(page.locator("#edit-problems")).to_be_empty()
    expect(page.locator(".cm-lintRange-error")).to_have_text("customer_nam")
    page.locator(".cm-lintRange-error").hover()
    check_look(page, "editor-problem")
    select_text(page, "customer_nam,")
    page.keyboard.press("Control+.")
    page.locator(".menu").get_by_role("button", name="customer_name").click()
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)
    assert "c.customer_name,\n" in editor_text(page)
    save(page)
    expect(page.locator("#problem-status")).to_have_text("No problems")

    open_file(page, example, "definitions/staging/stg_customers.sqlx")
    replace(page, "AS country", "AS land")
    save(page)
    page.locator("#problem-status").click()
    expect(page.locator("#problems")).to_contain_text(CUSTOMERS)
    expect(page.locator(".cm-lineNumbers .line-changed")).to_have_count(1)

    page.goto(f"{example}files/includes/money.js?panel=problems")
    expect(page.locator("#problem-summary")).to_contain_text("Found 4 errors")
    expect(page.locator('[data-path="definitions"] .failing')).to_have_text("!4")
    page.locator("#problems").get_by_role("link", name=CUSTOMERS).first.click()
    expect(page.locator(".cm-lintRange-error").first).to_contain_text("country")
    check_look(page, "editor-problems")
    page.keyboard.press("Control+Shift+Enter")
    expect(page.locator("#run-errors")).to_contain_text("country")
    expect(page.locator("#run-submit")).to_be_enabled()
    check_look(page, "run-dialog-errors")
    page.goto(f"{example}graph?node=shop.analytics.customers")
    expect(page.locator("#graph-problems")).to_contain_text("Found 4 errors")
    expect(page.locator("#graph [aria-label*='customers, table, 2 errors']")).to_be_visible()
    expect(page.locator("#details .problem").first).to_contain_text("country")
    check_look(page, "graph-errors")
    page.goto(f"{example}review")
    page.locator("#review-strip").get_by_role("link", name="4 problems").click()
    expect(page.locator("[data-list=problems]")).to_contain_text("country")
    check_look(page, "review-problems")


def test_completion_hover_and_navigation(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    page.locator(".cm-content").get_by_text('"stg_customers"').hover()
    expect(page.locator(".hover-card")).to_contain_text("customer_name")
    check_look(page, "editor-hover")
    page.locator(".cm-content").get_by_text('"stg_customers"').click(modifiers=["Control"])
    expect(page.locator("#freshness")).to_be_visible()
    expect(page.locator("#compiled .heading")).to_contain_text("stg_customers")
    page.keyboard.press("Shift+F12")
    page.locator("#matches").get_by_role("link", name="FROM").click()
    expect(page).to_have_url(re.compile(r"marts/customers.sqlx#L\d+"))

    select_text(page, "c.country")
    page.keyboard.press("Shift+F12")
    expect(page.locator("#matches")).to_contain_text("references to country")
    page.keyboard.press("F12")
    expect(page).to_have_url(re.compile(r"stg_customers.sqlx#L\d+"))
    page.go_back()
    expect(page.locator("#open-files [aria-current]")).to_have_text("customers.sqlx")

    write(page, 'WITH named AS (SELECT * FROM ${ref("stg_products")})\nSELECT ')
    page.keyboard.type("substr(product_name,")
    expect(page.locator("#signature b")).to_contain_text("position")
    page.keyboard.press("Control+Shift+O")
    expect(page.locator("#outline")).to_contain_text("named")
    expect(page.locator("#signature")).to_be_hidden()
    select_text(page, "product_name")
    page.keyboard.type("product_name, 1,")
    expect(page.locator("#signature b")).to_contain_text("length")
    check_look(page, "editor-signature")
    write(page, 'SELECT * FROM ${ref("stg_products")}')
    select_text(page, "*")
    command(page, "Expand *")
    expect(page.locator(".cm-content")).to_contain_text("product_id,")
    write(page, 'SELECT 1 FROM ${ref("crm", "leads")} AS l')
    page.keyboard.press("Control+.")
    page.locator(".menu").get_by_role("button", name="Declare").click()
    expect(page.locator("#compile-status")).to_contain_text("22 actions")
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)

    for before, typed, offered in [
        ("config {\n  ", "descr", "description"),
        ('config {\n  tags: ["', "dai", "daily"),
        ('SELECT 1 FROM ${ref("', "stg_pro", "stg_products"),
        ("SELECT ${", "mone", "money"),
        ('SELECT 1 FROM ${ref("stg_products")} AS p WHERE ', "p.", "product_id"),
    ]:
        write(page, before)
        page.keyboard.type(typed)
        expect(completions(page)).to_contain_text(offered)
    check_look(page, "editor-completion")
    page.keyboard.press("Escape")

    page.keyboard.press("Control+Shift+F")
    page.keyboard.type("cancelled")
    expect(page.locator("#matches")).to_contain_text("daily_revenue.sqlx")
    page.keyboard.press("Control+p")
    page.keyboard.type("mony")
    check_look(page, "palette")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("includes/money.js"))
    page.keyboard.press("Shift+F12")
    expect(page.locator("#matches")).to_contain_text("${money.")


def test_a_message_with_a_fix_stays_open_through_a_save(page, example):
    open_file(page, example, CUSTOMERS)
    replace(page, "c.customer_name", "c.customer_nam")
    expect(page.locator(".cm-lintRange-error")).to_have_count(1)
    page.keyboard.press("F8")
    expect(page.locator(".cm-diagnosticAction").first).to_be_visible()
    with page.expect_response("**/language/problems"):
        save(page)
    expect(page.locator("#problem-status")).to_contain_text("1 problem")
    expect(page.locator(".cm-diagnosticAction").first).to_be_visible()


def test_a_column_is_renamed_and_another_windows_edits_survive(page, example, check_look):
    staging = "definitions/staging/stg_customers.sqlx"
    open_file(page, example, staging)
    command(page, "customers.sqlx")
    expect(page).to_have_url(re.compile(CUSTOMERS))
    other = page.context.new_page()
    open_file(other, example, staging)
    replace(other, "SELECT", "SELECT /* theirs */")
    wait_until(lambda: page.evaluate("JSON.stringify(localStorage).includes('theirs')"))

    replace(page, "c.customer_name", "c.customer_nam")
    page.locator(".cm-lintRange-error").hover()
    expect(page.locator(".cm-diagnosticAction").first).to_be_visible()
    check_look(page, "editor-fix")
    page.locator(".cm-lintRange-error").hover()
    page.locator(".cm-diagnosticAction").first.click()
    replace(page, "SELECT", "SELECT /* mine */")
    select_text(page, "c.coun")
    page.keyboard.press("F2")
    page.get_by_role("button", name="Save and rename").click()
    expect(page.locator("#unsaved-edits")).to_contain_text(staging)
    page.get_by_label("New name").fill("land")
    page.keyboard.press("Enter")
    expect(page.locator("#dialog")).to_contain_text("It edits 3 files")
    check_look(page, "editor-rename-column")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.locator(".cm-content")).to_contain_text("c.customer_name,  c.land,")
    expect(page.locator(".cm-content")).to_contain_text("/* mine */")
    expect(page.locator("#problem-rows")).to_be_empty()

    save(other)
    expect(other.locator("#dialog")).to_contain_text("This file changed elsewhere")
    assert "/* theirs */" in editor_text(other)


def test_drafts_survive_and_a_changed_file_is_not_overwritten(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    replace(page, "AS last_order_date", "AS mine")
    page.context.set_offline(True)
    page.keyboard.press("Control+s")
    expect(page.locator("#failure")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_role("tab", name="Details").click()
    expect(page.locator("#failure")).to_contain_text(f"answers again, but {CUSTOMERS} is not saved")
    select_text(page, "AS mine")
    page.keyboard.press("Control+z")
    expect(page.locator("#failure")).to_have_count(0)
    replace(page, "AS last_order_date", "AS mine")
    page.reload()
    expect(page.locator("#freshness")).to_have_text("Unsaved edits")
    page.set_viewport_size({"width": 390, "height": 900})
    for pane, shown in {"Files": "#tree", "Compiled": "#right", "Results": "#lineage"}.items():
        page.locator(".pane-picker").get_by_role("button", name=pane).click()
        expect(page.locator(shown)).to_be_visible()
    expect_whole_graph(page, "#lineage")
    page.set_viewport_size({"width": 1440, "height": 900})
    page.get_by_role("tab", name="Compiled").click()

    save_elsewhere(page, example, CUSTOMERS, "AS last_order_date", "AS theirs")
    save(page)
    expect(page.get_by_role("dialog")).to_contain_text("theirs")
    check_look(page, "editor-conflict")
    page.get_by_role("button", name="Keep mine").click()
    expect(page.locator("#compiled-sql")).to_contain_text("AS mine")
    expect(page.locator("#save-status")).to_have_text("All saved")

    def take_theirs_and_undo(is_deleted):
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_role("button", name="Take theirs").click()
        expect(page.locator("#save-status")).to_have_text("All saved")
        expect(page.locator(".cm-content")).not_to_contain_text("AS again")
        expect(page.locator("#gone")).to_be_visible(visible=is_deleted)
        expect(page.locator(".cm-content")).to_be_focused()
        page.keyboard.press("Control+z")
        expect(page.locator(".cm-content")).to_contain_text("AS again")
        expect(page.locator("#save-status")).to_have_text("Unsaved changes")

    replace(page, "AS mine", "AS again")
    save_elsewhere(page, example, CUSTOMERS, "AS mine", "AS theirs")
    take_theirs_and_undo(is_deleted=False)
    token = page.locator("body").get_attribute("data-csrf")
    page.request.post(f"{example}delete-file?path={CUSTOMERS}", headers={"X-CSRFToken": token})
    take_theirs_and_undo(is_deleted=True)


def test_two_windows_do_not_lose_each_others_drafts(page, example):
    def draft_elsewhere(old, new):
        other = page.context.new_page()
        open_file(other, example, CUSTOMERS)
        replace(other, old, new)
        other.goto("/")
        other.close()

    open_file(page, example, CUSTOMERS)
    draft_elsewhere("AS last_order_date", "AS first")
    page.get_by_role("button", name="Close customers.sqlx").dispatch_event("click")
    open_file(page, example, CUSTOMERS)
    assert "AS first" in editor_text(page)

    draft_elsewhere("AS first", "AS second")
    open_file(page, example, CUSTOMERS)
    assert "AS second" in editor_text(page)

    draft_elsewhere("AS second", "AS third")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".cm-content")).to_contain_text("AS third")
    save(page)
    expect(page.locator("#save-status")).to_have_text("All saved")

    replace(page, "AS third", "AS fourth")
    page.evaluate("dispatchEvent(new Event('blur'))")
    with page.context.new_page() as other:
        open_file(other, example, CUSTOMERS)
        replace(other, "AS fourth", "AS fifth")
        save(other)
        expect(other.locator("#save-status")).to_have_text("All saved")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".cm-content")).to_contain_text("AS fifth")
    expect(page.locator("#save-status")).to_have_text("All saved")


def test_two_windows_keep_both_edits_while_the_server_is_away(page, example, check_look):
    def focus(window):
        window.evaluate("dispatchEvent(new Event('focus'))")

    other = page.context.new_page()
    for window in (page, other):
        open_file(window, example, CUSTOMERS)
    page.context.set_offline(True)
    for window, name in ((page, "AS first"), (other, "AS second")):
        replace(window, "AS last_order_date", name)
        window.evaluate("dispatchEvent(new Event('blur'))")
    page.context.set_offline(False)
    for window, name in ((page, "AS first"), (other, "AS second")):
        focus(window)
        expect(window.locator("#other-edits")).to_be_visible()
        assert name in editor_text(window)

    other.close()
    page.reload()
    expect(page.locator("#other-edits")).to_be_visible()
    check_look(page, "editor-other-edits")
    page.get_by_role("button", name="Compare…").click()
    expect(page.locator("dialog .diff-removed")).to_contain_text("AS first")
    expect(page.locator("dialog .diff-added")).to_contain_text("AS second")
    check_look(page, "editor-two-edits")
    page.get_by_role("button", name="Take theirs").click()
    expect(page.locator("#other-edits")).to_be_hidden()
    assert "AS first" in editor_text(page)
    page.keyboard.press("Control+z")
    expect(page.locator(".cm-content")).to_contain_text("AS second")


def test_a_draft_stored_by_the_first_release_is_restored(page, example):
    disk = page.request.get(f"{example}text/{CUSTOMERS}").json()
    page.evaluate(
        """([path, draft]) => {
            const { user, workspaceUrl, workspaceKey } = document.body.dataset;
            const key = `${user}:${workspaceUrl}:${workspaceKey}:draft:${path}`;
            localStorage.setItem(key, JSON.stringify(draft));
        }""",
        [CUSTOMERS, {**disk, "text": disk["text"].replace("AS last_order_date", "AS drafted")}],
    )
    open_file(page, example, CUSTOMERS)
    expect(page.locator("#freshness")).to_have_text("Unsaved edits")
    save(page)
    expect(page.locator("#compiled-sql")).to_contain_text("AS drafted")
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.includes('.sqlx'))") == []


def test_other_pages_tell_of_a_draft_and_the_editor_of_a_lost_file(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    replace(page, "AS last_order_date", "AS drafted")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#unsaved-files")).to_contain_text("customers.sqlx")
    check_look(page, "review-unsaved")
    token = page.locator("body").get_attribute("data-csrf")
    page.request.post(f"{example}delete-file?path={CUSTOMERS}", headers={"X-CSRFToken": token})
    page.locator("#unsaved-files a").click()
    expect(page.locator("#gone")).to_be_visible()
    check_look(page, "editor-gone")
    save(page)
    page.get_by_role("button", name="Keep mine").click()
    expect(page.locator("#compiled-sql")).to_contain_text("AS drafted")
    expect(page.locator("#gone")).to_be_hidden()


def test_a_draft_survives_signing_out(page, example, server):
    open_file(page, example, CUSTOMERS)
    replace(page, "AS last_order_date", "AS drafted")
    page.context.clear_cookies()
    save(page)
    expect(page.locator("#failure").get_by_role("link", name="Sign in")).to_be_visible()
    page.context.request.get(server.link)
    save(page)
    expect(page.locator("#failure")).to_have_count(0)
    replace(page, "AS drafted", "AS again")
    page.context.clear_cookies()
    page.goto(server.link)
    open_file(page, example, CUSTOMERS)
    assert "AS again" in editor_text(page)


def test_new_format_rename_and_delete(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    page.get_by_role("button", name="New file", exact=True).click()
    page.get_by_label("Name or path").fill("big_spenders")
    page.get_by_label("View", exact=True).check()
    page.get_by_role("button", name="Create").click()
    expect(page.locator("#compiled .heading")).to_contain_text("big_spenders")
    expect(page.get_by_role("treeitem", name="big_spenders.sqlx")).to_contain_text("A")
    write(page, 'config {type:"view"}\nselect customer_id,revenue from ${ref("customers")}')
    page.get_by_role("button", name="Format").click()
    expect(page.locator(".cm-content")).to_contain_text('type: "view"')
    save(page)

    open_file(page, example, CUSTOMERS)
    page.keyboard.press("F2")
    page.get_by_label("New path").fill("definitions/marts/buyers.sqlx")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text('ref("buyers")')
    check_look(page, "editor-rename")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.locator("#compiled .heading")).to_contain_text("buyers")
    expect(page.locator("#problem-status")).to_have_text("No problems")

    replace(page, "AS last_order_date", "AS drafted")
    page.get_by_role("treeitem", name="buyers.sqlx").click(button="right")
    page.get_by_role("button", name="Delete…").click()
    expect(page.get_by_role("dialog")).to_contain_text("definitions/big_spenders.sqlx")
    expect(page.locator("#unsaved-edits")).to_contain_text("definitions/marts/buyers.sqlx")
    check_look(page, "editor-delete")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("#problems")).to_contain_text("big_spenders.sqlx")
    expect(page.locator("#save-status")).to_have_text("All saved")


def test_a_dialog_works_from_the_moment_that_it_shows(page, example):
    """Submitting a form before htmx has taken it over would leave the page."""
    open_file(page, example, CUSTOMERS)
    page.evaluate("""() => {
        const dialog = document.querySelector("#dialog");
        new MutationObserver((_changes, observer) => {
            observer.disconnect();
            dialog.querySelector("[name=path]").value = "marts/at_once";
            dialog.querySelector("form").requestSubmit();
        }).observe(dialog, { childList: true });
    }""")
    page.get_by_role("button", name="New file", exact=True).click()
    expect(page).to_have_url(re.compile("definitions/marts/at_once.sqlx$"))


def test_an_older_list_of_files_does_not_replace_a_newer_one(page, example):
    expect(page.get_by_role("treeitem", name="marts")).to_be_visible()
    held = []
    page.route("**/tree", lambda route: held.append((route, route.fetch())), times=1)
    open_file(page, example, CUSTOMERS)
    wait_until(lambda: page.title() and held)
    page.get_by_role("button", name="New file", exact=True).click()
    page.get_by_label("Name or path").fill("fresh/late")
    page.keyboard.press("Enter")
    expect(page.get_by_role("treeitem", name="late.sqlx")).to_be_visible()
    [(route, older)] = held
    with page.expect_request_finished(lambda request: request is route.request):
        route.fulfill(response=older)
    page.get_by_role("treeitem", name="late.sqlx").click(button="right")
    page.get_by_role("button", name="Delete…").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("treeitem", name="late.sqlx")).to_have_count(0)
    expect(page.get_by_role("treeitem", name="fresh")).to_be_visible()


def test_the_graph_opens_the_chosen_action_of_a_javascript_file(page, example):
    page.goto(f"{example}graph?node=raw.raw_orders")
    page.get_by_role("link", name="Open file").click()
    expect(page.locator("#action-picker")).to_have_value("shop.raw.raw_orders")
    page.locator("#action-picker").select_option("shop.raw.raw_products")
    page.reload()
    expect(page.locator("#action-picker")).to_have_value("shop.raw.raw_products")
    command(page, "money.js")
    expect(page).to_have_url(re.compile("includes/money.js$"))


def test_preview_tests_and_console(page, example, check_look):
    open_file(page, example, CUSTOMERS)
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Build dependencies").click()
    page.get_by_role("button", name=re.compile(r"Run \d+ actions")).click()
    expect(page.locator("#preview .grid")).to_contain_text("customer_name")
    page.get_by_role("button", name="Profile").click()
    expect(page.locator("#preview .profile").first).to_contain_text("0 null")
    check_look(page, "editor-preview")

    query = 'WITH a AS (SELECT "=1+1" AS x)\nSELECT 7 AS n FROM ${ref("orders")}, a'
    write(page, f'config {{ type: "view" }}\n{query}')
    select_text(page, 'SELECT "=1+1" AS x')
    page.keyboard.press("Control+Enter")
    expect(page.locator("#preview td")).to_have_text(["=1+1"])
    page.get_by_label("What to preview").select_option("")
    expect(page.locator("#preview td").first).to_have_text("7")
    page.get_by_label("What to preview").select_option("a")
    expect(page.locator("#preview td")).to_have_text(["=1+1"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert download.value.path().read_text().split() == ["x", '"\'=1+1"']
    replace(page, "=1+1", "=2+2")
    save(page)
    expect(page.locator("#preview")).to_contain_text("From before the last change")
    expect(page.get_by_role("button", name="Export CSV")).to_be_hidden()
    check_look(page, "editor-outdated")
    page.get_by_role("button", name="Run again").click()
    expect(page.locator("#preview td")).to_have_text(["=2+2"])
    expect(page.locator("#preview .outdated")).to_have_count(0)

    command(page, "Run unit tests")
    expect(page.locator("#test-results")).to_contain_text("stg_customers_tidies_text")
    replace(page, "=2+2", "=3+3")
    save(page)
    expect(page.locator("#test-results")).to_contain_text("From before the last change")

    command(page, "Go to Console")
    page.locator("summary", has_text="stg_customers").first.click()
    page.get_by_role("button", name="Query it").click()
    expect(page.locator("#preview .grid")).to_contain_text("country")
    check_look(page, "console")
    numbers = "UNNEST(GENERATE_ARRAY(1, 100000))"
    write(page, f"SELECT SUM(MOD(a * b, 7)) FROM {numbers} a, {numbers} b")
    page.keyboard.press("Control+Enter")
    page.locator("#preview").get_by_role("button", name="Cancel").click()
    expect(page.locator("#preview")).to_contain_text("Cancelled")
    page.get_by_role("tab", name="History").click()
    expect(page.locator("#history button")).to_have_count(2)


def test_a_file_chosen_while_the_page_loads_stays_open(page):
    held = []
    page.route(re.compile(r"/(index|tree)$"), lambda route: held.append(route))
    page.get_by_role("button", name="Open the example").click()
    page.locator("html[data-ready] #ide").wait_for()
    page.keyboard.press("Control+p")
    page.keyboard.type("customers.sqlx")
    page.keyboard.press("Enter")

    def release(name):
        page.route(f"**/{name}", lambda route: route.continue_())
        for route in held:
            if route.request.url.endswith(name):
                route.continue_()

    release("tree")
    expect(page).to_have_url(re.compile(CUSTOMERS))
    with page.expect_response("**/index"):
        release("index")
    replace(page, "AS last_order_date", "AS mine")
    save(page)
    expect(page.locator("#compiled-sql")).to_contain_text("AS mine")
    expect(page.locator("#open-files a")).to_have_text(["customers.sqlx"])


def test_what_a_save_breaks_is_told_though_another_file_opens_at_once(page, example):
    open_file(page, example, "definitions/staging/stg_customers.sqlx")
    page.route("**/problems?*", lambda route: None)
    replace(page, "AS country", "AS land")
    with page.expect_request("**/problems?*"):
        save(page)
    expect(page.locator("#problem-status")).to_have_text("Checking…")
    page.route("**/problems?*", lambda route: route.continue_())
    command(page, "money.js")
    expect(page.locator("#problems")).to_contain_text(CUSTOMERS)

    command(page, "stg_customers.sqlx")
    expect(page).to_have_url(re.compile("stg_customers.sqlx"))
    replace(page, "AS land", "AS country")
    page.route("**/problems?*", lambda route: route.fulfill(status=400, json={"error": "No."}))
    save(page)
    expect(page.locator("#problem-status")).to_have_text("Not checked")
    page.unroute("**/problems?*")
    page.locator("#problem-status").click()
    page.locator("#check-again").click()
    expect(page.locator("#problem-status")).to_have_text("No problems")


def test_typing_helps_fit_their_place(page, example):
    open_file(page, example, CUSTOMERS)
    write(page, 'config {\n  type: "view"\n}\nSELECT 1\nFROM ${ref("stg_pro")}')
    select_text(page, "stg_pro")
    page.keyboard.type("stg_prod")
    completions(page).get_by_text("stg_products").first.click()
    page.keyboard.type(" p")
    for line in ("type", "SELECT"):
        select_text(page, line)
        page.keyboard.press("Control+/")
    expected = 'config {\n  // type: "view"\n}\n-- SELECT 1\nFROM ${ref("stg_products")} p'
    assert editor_text(page) == expected


def test_keys_in_another_layout_and_copying_without_https(page, example):
    open_file(page, example, CUSTOMERS)
    page.evaluate("""() => {
        const clipboard = navigator.clipboard;
        window.pasted = () => clipboard.readText();
        delete Navigator.prototype.clipboard;
    }""")
    page.locator("#compiled").get_by_role("button", name="Copy").first.click()
    assert "`shop.staging.stg_customers`" in page.evaluate("pasted()")
    page.locator("body").dispatch_event("keydown", {"key": "з", "code": "KeyP", "ctrlKey": True})
    expect(page.get_by_role("combobox", name="Open a file")).to_be_visible()
