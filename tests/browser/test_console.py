from playwright.sync_api import expect

from tests.browser.editing import write

SALES = """SELECT DATE '2026-01-01' + DIV(n, 3) AS day,
  ['DE', 'FR', '<x-mark>'][MOD(n, 3)] AS country,
  MOD(n, 7) AS weekday, 50 + n / 9 + MOD(n, 3) * 40 + MOD(n * n, 17) AS revenue
FROM UNNEST(GENERATE_ARRAY(0, 1199)) n ORDER BY n"""
SERIES = """async (choice) => {
    const { chartData, readGrid } = await import("/static/js/lib/chart-data.js");
    return chartData(readGrid(document.querySelector(".grid")), choice, 6);
}"""


def run(page, sql):
    write(page, sql)
    with page.expect_response("**/preview"):
        page.keyboard.press("Control+Enter")


def test_a_result_is_profiled_charted_saved_and_shared(page, example, check_look):
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    page.goto(f"{example}console")
    run(page, SALES)
    page.get_by_role("button", name="Profile").click()
    expect(page.locator("[data-profile-note]")).to_contain_text("all 1,200 rows")
    expect(page.locator(".profile").first).to_have_text("400 distinct · 0 null")
    check_look(page, "console-profile")

    assert not [name for name in asked if "uplot" in name]
    page.get_by_role("button", name="Chart").click()
    page.get_by_label("Split by").select_option("country")
    expect(page.locator(".u-label")).to_have_text(["day", "DE", "FR", "<x-mark>"])
    expect(page.locator(".chart .notice")).to_contain_text("only the first 500 rows")
    check_look(page, "console-lines")
    page.get_by_label("Kind").select_option("Bar")
    page.get_by_label("X axis").select_option("weekday")
    expect(page.locator(".chart .notice")).to_contain_text("same weekday are added up")
    check_look(page, "console-bars")

    times = "(TIMESTAMP '1970-01-01 00:00:02.5', 1), ('1970-01-01', NULL), (NULL, 3)"
    run(page, f"SELECT * FROM UNNEST(ARRAY<STRUCT<t TIMESTAMP, n INT64>>[{times}])")
    expect(page.locator(".chart .notice")).to_have_text("Left out: 1 row with no usable t.")
    drawn = page.evaluate(SERIES, {"kind": "line", "x": 0, "y": 1, "split": ""})
    assert (drawn["xs"], drawn["series"][0]["values"]) == ([0, 2500], [None, 1])
    run(page, "SELECT 'a' AS word")
    expect(page.locator(".chart")).to_have_text("A chart needs a column of numbers.")
    assert asked.count("profile") == 1

    write(page, SALES)
    page.keyboard.press("Control+s")
    page.get_by_label("Name", exact=True).fill("Sales by day")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Copy link").click()
    link = page.evaluate("navigator.clipboard.readText()")
    write(page, "SELECT 'never run'")
    page.reload()
    expect(page.locator("#opened-name")).to_have_text("Sales by day (edited)")
    asked.clear()
    page.goto(link)
    check_look(page, "saved-query")
    page.get_by_role("link", name="Open in the console").click()
    expect(page.locator("#opened-name")).to_have_text("Sales by day")
    expect(page.locator("#history button").first).to_contain_text("never run")
    page.get_by_role("tab", name="Saved").click()
    expect(page.locator("#saved")).to_contain_text("Sales by day")
    check_look(page, "console-saved")
    assert "preview" not in asked
    page.get_by_role("link", name="Share or delete").click()
    page.get_by_role("button", name="Delete…").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("#saved")).to_contain_text("are listed here")
    expect(page.locator("#opened")).to_be_hidden()

    second = page.context.new_page()
    second.goto(page.url)
    write(second, "SELECT 'typed in another window'")
    second.close()
    write(page, "SELECT 1")
    expect(page.locator("#history")).to_contain_text("typed in another window")
