"""Two people work on one repository, through a git server that demands a token."""

import re

from playwright.sync_api import expect

from tests.browser.editing import open_file, replace, save, save_elsewhere
from tests.browser.layout import expect_whole_graph
from tests.git_server import TOKEN, Origin, http_git, sh_git
from tests.helpers import SETTINGS

TAX, NOTES = "includes/tax.js", "notes.txt"
FILES = {
    "workflow_settings.yaml": SETTINGS,
    TAX: "// Set by law.\nconst rate = 20;\n\nmodule.exports = { rate };\n",
    "definitions/sales.sqlx": (
        'config { type: "table" }\n\n'
        "select id, id * 10 as net\nfrom unnest(generate_array(1, 12)) as id\n"
    ),
    "definitions/taxed.sqlx": (
        'config { type: "table" }\n\n'
        "select\n  id,\n  net,\n  if(id > 9, net * ${tax.rate}, null) as tax\n"
        'from ${ref("sales")}\n'
    ),
    "definitions/refunds.sqlx": (
        'config { type: "incremental" }\n\n'
        'select id, -net * ${tax.rate} as tax from ${ref("sales")}\n'
    ),
    "definitions/total.sqlx": (
        'config { type: "view" }\n\nselect sum(tax) as owed from ${ref("taxed")}\n'
    ),
}
ADD_EDITOR = """
from accounts.models import User
from accounts.sign_in import issue_link
from workspace.models import Repository, Role
second = User.objects.create_user("second", email="second@example.com")
Repository.objects.get(name="taxes").memberships.create(user=second, role=Role.EDITOR)
print(issue_link(second, "/r/taxes/workspaces/"))
"""
RUN_PRODUCTION = """
import server.celery
from accounts.sign_in import owner
from execution.compilations import compile_revision
from execution.runs import start_run
from workspace.models import Repository
start_run(owner(), compile_revision(owner(), Repository.objects.get(name="taxes"), "trunk"))
"""


def press(page, name, then=None):
    """In the open dialog, if there is one. `then` is the notice that follows."""
    dialog = page.locator("dialog[open]")
    button = (dialog if dialog.count() else page).get_by_role("button", name=name).first
    button.click()
    if then:
        expect(page.locator(".notice", has_text=then)).to_be_visible()


def set_rate(page, workspace, rate):
    open_file(page, f"/r/taxes/w/{workspace}/", TAX)
    save_elsewhere(page, f"/r/taxes/w/{workspace}/", NOTES, "20", rate)
    replace(page, "20", rate)
    save(page)
    expect(page.locator("#changed-count")).to_have_text("2")
    page.locator("[data-section=review]").click()
    page.get_by_label("Message").fill(f"Set the rate to {rate}")


def test_two_users_edit_conflict_resolve_review_and_merge(
    page, new_page, server, check_look, tmp_path
):
    origin = Origin(tmp_path, FILES | {NOTES: "The rate is 20.\n"}, branch="trunk")
    with http_git(tmp_path) as host:
        clone(page, host.url, check_look)
        server.python(RUN_PRODUCTION)
        second = new_page()
        second.goto(server.python(ADD_EDITOR).strip())
        press(second, "New workspace…")
        second.get_by_label("Name").fill("higher")
        press(second, "Create workspace")
        second.wait_for_url("**/w/higher/**")

        set_rate(page, "dev", "21")
        press(page, "Commit", then="Committed")
        expect(page.locator("#ahead-behind")).to_have_text("↑1 ↓0")
        press(page, "Merge into trunk")
        page.locator("dialog").get_by_role("button", name="Merge").click()
        expect(page.locator(".notice.success")).to_contain_text("into trunk")

        set_rate(second, "higher", "25")
        expect(second.locator("#review-strip")).to_contain_text("2 actions differ")
        check_look(second, "review-source")
        look_at_the_effects(second, check_look)
        press(second, "Commit", then="Committed")
        resolve_the_conflict(second, check_look)
        press(second, "Push", then="Pushed higher")
        expect(second.get_by_role("button", name="Merge into")).to_have_count(0)

        page.get_by_role("link", name="All branches").click()
        check_look(page, "branches")
        page.get_by_role("cell").get_by_role("link", name="higher", exact=True).click()
        expect(page).to_have_url(re.compile(f"at={origin.head('higher')}"))
        page.get_by_role("link", name="Compiled diff").click()
        page.get_by_role("link", name="Split").click()
        expect(page.locator(".diff-removed mark")).to_have_text("21")
        expect(page.locator(".diff-added mark")).to_have_text("25")
        check_look(page, "review-compiled")
        press(page, "Copy a permanent link")
        link = page.evaluate("navigator.clipboard.readText()")
        press(page, "Merge into trunk", then="refunds needs a full refresh")
        check_look(page, "merge")
        page.locator("dialog").get_by_role("button", name="Merge").click()
        expect(page.locator(".notice.success")).to_contain_text("into trunk")

    assert origin.head() == origin.head("higher")
    merged = "// Unsaved\n" + FILES[TAX].replace("20", "25").strip()
    assert sh_git(origin.bare, "show", f"trunk:{TAX}") == merged
    assert sh_git(origin.bare, "show", f"trunk:{NOTES}") == "Edited"
    authors = sh_git(origin.bare, "log", "--first-parent", "--format=%an", "trunk").split()
    assert authors == ["second", "second", "Colleague"]
    page.goto(link)
    expect(page.locator(".diff-box:target")).to_contain_text("-net * 25")
    check_look(page, "permanent-link")
    page.goto("/r/taxes/settings/git")
    check_look(page, "git-settings")


def clone(page, url, check_look):
    press(page, "Clone a git URL")
    page.get_by_label("Git URL", exact=True).fill(url)
    page.get_by_label("Sign in with").select_option("token")
    page.get_by_text("Name, branch and folder").click()
    page.get_by_label("Name", exact=True).fill("taxes")
    page.get_by_label("Token", exact=True).fill("wrong")
    press(page, "Clone", then="refused the token")
    check_look(page, "clone")
    page.get_by_label("Token", exact=True).fill(TOKEN)
    press(page, "Clone")
    page.wait_for_url("**/r/taxes/w/dev/**")


def look_at_the_effects(page, check_look):
    page.get_by_role("link", name="Impact").click()
    expect(page.locator("[data-list=refreshes]")).to_contain_text("refunds needs a full refresh")
    expect(page.locator("#review-graph [data-node]")).to_have_count(3)
    expect_whole_graph(page, "#review-graph")
    check_look(page, "review-impact")
    page.get_by_role("link", name="Data diff").click()
    press(page, "Build changed and dependents")
    page.get_by_role("button", name="Run 3 actions in higher").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    press(page, "Compare analytics.taxed")
    expect(page.locator("[data-count=changed]")).to_have_text("3")
    expect(page.locator("#review-strip")).to_contain_text("with this code")
    check_look(page, "review-data")


def resolve_the_conflict(page, check_look):
    def follow(link):
        with page.expect_navigation():
            page.get_by_role("link", name=link).click()

    press(page, "Update from trunk")
    expect(page.locator("[data-side=theirs]")).to_contain_text("rate = 21")
    page.get_by_role("radio", name="Mine").check()
    check_look(page, "conflicts")
    with page.expect_navigation():
        press(page, "Resolve this file")
    follow(TAX)
    resolution = page.get_by_label("Resolved as below")
    resolution.fill(f"// Saved\n{resolution.input_value()}")
    follow("Next file")
    page.get_by_role("radio", name="Mine").check()
    with page.expect_navigation():
        press(page, "Resolve this file")
    resolution.fill("Edited")
    follow(TAX)
    expect(resolution).to_have_value(re.compile("^// Saved"))
    check_look(page, "conflict-resolved")
    resolution.fill(resolution.input_value().replace("Saved", "Unsaved"))
    press(page, "Finish the merge", then="Merged trunk")


def test_discard_shows_what_will_be_lost(page, example, check_look):
    open_file(page, example, "workflow_settings.yaml")
    replace(page, "defaultLocation", "# A note\ndefaultLocation")
    save(page)
    page.goto(f"{example}review")
    page.get_by_label("All files").uncheck()
    press(page, "Discard…", then="Tick at least one")
    page.get_by_label("All files").check()
    press(page, "Discard…")
    expect(page.locator("dialog .diff-added")).to_contain_text("# A note")
    check_look(page, "discard")
    press(page, "Discard", then="Discarded")
    expect(page.get_by_text("Nothing differs from main")).to_be_visible()

    open_file(page, example, "workflow_settings.yaml")
    replace(page, "defaultLocation", "# Unsaved\ndefaultLocation")
    page.goto(f"{example}../../workspaces/")
    press(page, "Delete dev")
    expect(page.locator("#unsaved-edits")).to_contain_text("workflow_settings.yaml")


def test_an_edit_makes_what_was_built_outdated(page, example, check_look):
    open_file(page, example, "definitions/marts/customers.sqlx")
    page.keyboard.press("Control+Enter")
    press(page, "Build dependencies")
    page.get_by_role("button", name=re.compile(r"Run \d+ actions")).click()
    expect(page.locator("#preview .grid")).to_be_visible()
    staging = "definitions/staging/stg_customers.sqlx"
    save_elsewhere(page, example, staging, "SELECT", "SELECT DISTINCT")
    page.keyboard.press("Control+Enter")
    expect(page.locator("[data-outdated]")).to_contain_text("It was built from other code")
    check_look(page, "preview-outdated")
    page.goto(f"{example}graph?node=stg_customers")
    expect(page.get_by_text("It was built from other code.")).to_be_visible()
    check_look(page, "graph-outdated")
    page.goto(f"{example}review?view=data")
    expect(page.locator("#review-strip")).to_contain_text("outdated or not run")
    check_look(page, "review-outdated")
    open_file(page, example, staging)
    page.get_by_role("tab", name="Last run").click()
    expect(page.locator("#last-run .status")).to_have_text("Outdated")
    check_look(page, "last-run-outdated")
