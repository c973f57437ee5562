"""Ann changes a tax rate and Bob reviews it, from her first edit to production's rows."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.editing import CUSTOMERS, open_file, replace, save, save_elsewhere
from tests.browser.test_review import FILES, TAX, press
from tests.git_server import Origin

R = "/r/levies/"
OWNERS = "owners:\n  - {select: total, name: Finance, email: [bob@example.com]}\n"
SET_UP = """
import json, server.celery
from accounts.models import User
from accounts.sign_in import issue_link, owner
from execution.models import Release, Workflow
from execution.workflows import configs
from review.conversation.merging import set_rules
from workspace import repositories, workspaces
from workspace.models import Role
made, admin = repositories.clone({url!r}, owner(), "levies"), owner()
release = configs.save_release(admin, Release(repository=made, name="daily", revision="main"))
workflow = configs.save_workflow(admin, Workflow(repository=made, name="daily", release=release))
configs.start_workflow(admin, workflow)
set_rules(made, admin, 1, True)
ann, bob = (User.objects.create_user(name, f"{{name}}@example.com") for name in ("ann", "bob"))
made.memberships.create(user=ann, role=Role.EDITOR)
made.memberships.create(user=bob, role=Role.ADMIN)
workspaces.create_workspace(made, "tax", ann, "feature/tax")
print(json.dumps([issue_link(ann), issue_link(bob)]))
"""
READ = """
import time
from execution.models import ACTIVE
from tests.execution.helpers import rows
from workspace.environments import Environment
from workspace.models import Repository
made, deadline = Repository.objects.get(name="levies"), time.monotonic() + 60
while made.runs.exclude(status__in=ACTIVE).count() < {runs} and time.monotonic() < deadline:
    time.sleep(0.1)
query = "select owed, (select sum(tax) from analytics.refunds) from analytics.total"
print(list(rows(Environment(made), query)[0]))
"""
# The twelve sales have a net of 10, 20, … 120. The last three are taxed, and all are refunded.
TAXED_NET, ALL_NET = 100 + 110 + 120, 780


def in_production(server, runs):
    return json.loads(server.python(READ.format(runs=runs)))


def expect_verdict(page, rate):
    expect(page.locator("#verdict")).to_have_attribute("data-state", "SUCCEEDED")
    # Changed, added and removed rows. `total` has no key, so its one row is replaced.
    for name, counts in (("taxed", (3, 0, 0)), ("refunds", (12, 0, 0)), ("total", (0, 1, 1))):
        cells = page.locator(f"[data-table='analytics.{name}'] [data-count]")
        expect(cells).to_have_text([*map(str, counts)])
    sums = page.locator("[data-table='analytics.taxed'] [data-sum]")
    expect(sums).to_have_text(f"Sum of tax: {20 * TAXED_NET:,} → {rate * TAXED_NET:,}")


def set_rate(page, old, new):
    open_file(page, f"{R}w/tax/", TAX)
    replace(page, old, new)
    save(page)
    page.locator("[data-section=review]").click()


def send_comment(page, text):
    page.get_by_label("Your comment").fill(text)
    page.locator(".comment-form [type=submit]").click()
    expect(page.locator(".markdown", has_text=text)).to_be_visible()


def comment_elsewhere(page, check_look):
    for name in ("Source diff", "Split"):
        page.get_by_role("link", name=name).click()
        # Until it is shown, the next click would land on the view before.
        expect(page.locator("a[aria-current]", has_text=name)).to_be_visible()
    old_line = page.locator("tr", has_text="rate = 20").locator(".diff-number").first
    old_line.click()
    press(page, "Cancel")
    old_line.click()
    send_comment(page, "This was the old law")
    page.locator(".thread").get_by_role("button", name="Edit").click()
    send_comment(page, "That was the old law")
    page.reload()
    expect(page.locator(".diff-below")).to_contain_text("includes/tax.js, old line 2")
    check_look(page, "request-source")

    page.get_by_role("link", name="Data diff").click()
    taxed = page.locator("[data-action='demo.analytics.taxed']")
    taxed.get_by_role("button", name="Comment on these rows").click()
    send_comment(page, "Three rows, as expected")
    taxed.get_by_role("button", name="Comment on tax").click()
    send_comment(page, "Far too high")
    page.reload()
    expect(taxed.locator(".thread")).to_have_count(2)
    taxed.locator(".thread").last.scroll_into_view_if_needed()
    check_look(page, "request-data")


def test_half_written_text_is_kept_or_asked_about(page, example):
    asked = []
    page.on("dialog", lambda question: (asked.append(question.type), question.dismiss()))
    save_elsewhere(page, example, CUSTOMERS, "config", "-- Edited\nconfig")
    other = page.context.new_page()
    for window in (other, page):
        window.goto(f"{example}review")
    page.get_by_label("Message").fill("Say why")
    other.wait_for_function("Object.values(localStorage).join().includes('Say why')")
    other.get_by_label("All files").uncheck()
    other.reload()
    expect(other.get_by_label("Message")).to_have_value("Say why")
    other.close()
    # Signing in again does this.
    page.evaluate("document.cookie = `csrftoken=${'n'.repeat(32)}; path=/`")
    press(page, "Commit", then="Committed")

    press(page, "Ask for a review")
    page.get_by_label("Description").click()
    page.get_by_label("Description").fill("Look at this")
    with page.expect_event("dialog"):
        page.keyboard.press("Escape")
    page.locator("dialog [type=submit]").click()
    expect(page.locator(".markdown")).to_have_text("Look at this")

    press(page, "Comment…")
    send_comment(page, "First")
    press(page, "Reply…")
    page.get_by_label("Your comment").fill("Half a reply")
    page.locator(".thread").get_by_role("button", name="Edit").click()
    page.locator(".comment-form [type=submit]").click()
    expect(page.locator(".markdown", has_text="Half a reply")).to_be_visible()
    assert asked == ["confirm", "confirm"]


@pytest.mark.slow
def test_a_change_is_discussed_mended_approved_merged_and_released(
    new_page, server, check_look, tmp_path
):
    origin = Origin(tmp_path, FILES | {"headwater.yaml": OWNERS})
    ann, bob = new_page(), new_page()
    links = json.loads(server.python(SET_UP.format(url=origin.bare.as_uri())))
    for page, link in zip((ann, bob), links, strict=True):
        page.goto(link)
    assert in_production(server, runs=1) == [20 * TAXED_NET, -20 * ALL_NET]

    set_rate(ann, "20", "250")
    press(ann, "Ask for a review…")
    expect(ann.get_by_role("checkbox", name="bob owns analytics.total")).to_be_checked()
    ann.get_by_label("Title").fill("Raise the rate")
    ann.get_by_label("Description").fill("The law says **25** from January.")
    check_look(ann, "request-ask")
    press(ann, "Ask for the review")
    ann.wait_for_url(f"**{R}reviews/1/")
    expect(ann.get_by_role("button", name="Merge into main")).to_be_disabled()
    expect_verdict(ann, 250)

    bob.goto("/")
    expect(bob.locator("#waiting")).to_contain_text("Your review was asked for")
    bob.get_by_role("link", name="Raise the rate").click()
    bob.get_by_role("link", name="Compiled diff").click()
    bob.get_by_role("link", name="analytics.taxed").click()
    bob.locator("tr", has_text="net * 250").locator(".diff-number").last.click()
    bob.get_by_label("Your comment").fill("`250` is ten times the law's rate.")
    bob.keyboard.press("Control+Enter")
    expect(bob.locator(".diff-below .markdown code")).to_have_text("250")
    check_look(bob, "request-compiled")
    press(bob, "Approve or ask for changes…")
    bob.get_by_label("Ask for changes").check()
    bob.locator("dialog").get_by_label("Comment").fill("See the compiled SQL.")
    press(bob, "Send")
    expect(bob.locator("[data-unmet]", has_text="still stands")).to_be_visible()

    comment_elsewhere(bob, check_look)

    set_rate(ann, "250", "25")
    press(ann, "Add to the review…")
    ann.locator("dialog").get_by_label("Message").fill("Drop a zero")
    press(ann, "Add to the review", then="Pushed")
    ann.get_by_role("link", name="Open review 1").click()
    outdated = ann.locator(".thread > summary", has_text="Outdated")
    expect(outdated).to_contain_text(["Compiled query of analytics.taxed", "Data diff of"])
    expect_verdict(ann, 25)
    expect(ann.locator("#standing")).not_to_contain_text("The checks of")
    press(ann, "Reply…")
    ann.get_by_label("Your comment").fill("Mended, thanks.")
    ann.get_by_role("button", name="Reply", exact=True).click()
    expect(ann.locator(".thread").first.locator(".comment")).to_have_count(2)
    check_look(ann, "request-overview")
    ann.set_viewport_size({"width": 390, "height": 900})
    press(ann, "Resolve")
    expect(ann.locator(".thread > summary").first).to_contain_text("Resolved by ann")
    check_look(ann, "request-narrow")

    bob.goto(f"{R}reviews/")
    check_look(bob, "request-list")
    bob.locator("#waiting").get_by_role("link").click()
    bob.get_by_role("link", name="the compiled SQL").click()
    expect(bob.locator(".diff-removed mark")).to_have_text("250")
    expect(bob.locator(".diff-added mark")).to_have_text("25")
    press(bob, "Approve or ask for changes…")
    press(bob, "Send")
    expect(bob.locator("#standing")).to_contain_text("bob approved")

    press(ann, "Merge into main", then="refunds needs a full refresh")
    press(ann, "Merge")
    expect(ann.locator("#standing h2")).to_have_text("Merged into main")
    assert origin.head() == origin.head("feature/tax")

    bob.reload()
    press(bob, "Release and run what changed…")
    bob.locator("dialog [name=consent]").check()
    bob.locator("dialog [type=submit]").click()
    expect(bob.locator("dialog[open]")).to_have_count(0)
    assert in_production(server, runs=2) == [25 * TAXED_NET, -25 * ALL_NET]
