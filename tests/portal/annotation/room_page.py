"""The reading room as a browser test drives it."""

from playwright.sync_api import expect

from tests.portal.annotation.support import url

expect.set_options(timeout=60_000)

# Where the bright pixels are on the screen. It reads the canvas, not the viewer's own geometry.
BRIGHT_AREA = """async () => {
  do await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  while (document.querySelector("[data-rough]"));
  const canvas = document.querySelector("canvas");
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  let [x0, y0, x1, y1] = [width, height, 0, 0];
  for (let i = 0; i < width * height; i++) {
    if (data[4 * i] < 128) continue;
    const [x, y] = [i % width, Math.floor(i / width)];
    [x0, y0, x1, y1] = [Math.min(x0, x), Math.min(y0, y), Math.max(x1, x + 1), Math.max(y1, y + 1)];
  }
  const { left, top } = canvas.getBoundingClientRect();
  return [x0, y0, x1, y1].map((value, edge) => value / devicePixelRatio + (edge % 2 ? top : left));
}"""


class RoomPage:
    def __init__(self, page, study, view="room"):
        self.page = page
        self.state = page.locator("#room-save")
        self.boxes = page.locator(".box.own")
        page.on("dialog", lambda leaving: leaving.accept())
        page.goto(url(view, study))
        self.wait_for_image()

    def wait_for_image(self, position=None):
        if position:
            expect(self.page.locator("#room-position")).to_contain_text(f"{position} of")
        expect(self.page.locator("#room-comment")).to_be_enabled()
        expect(self.page.locator(".viewer-stage")).to_have_attribute("aria-busy", "false")

    def wait_for_prefetch(self):
        fetched = "performance.getEntriesByType('resource').filter((r) => /pixels/.test(r.name))"
        self.page.wait_for_function(f"() => {fetched}.length >= 4")

    def wait_until_saved(self):
        expect(self.state).to_have_text("Saved")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, x0=400, y0=300, x1=560, y1=480, button="left"):
        self.page.mouse.move(x0, y0)
        self.page.mouse.down(button=button)
        self.page.mouse.move(x1, y1, steps=2)
        self.page.mouse.up(button=button)

    def bright_area(self):
        return self.page.evaluate(BRIGHT_AREA)

    def grey_at(self, x, y):
        """The grey on the screen at a share of the canvas's width and height."""
        script = """async ([x, y]) => {
          await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
          const canvas = document.querySelector("canvas");
          const at = [x * canvas.width, y * canvas.height];
          return canvas.getContext("2d").getImageData(...at, 1, 1).data[0];
        }"""
        return self.page.evaluate(script, [x, y])

    def sign_off(self):
        self.page.locator("#all-done").get_by_role("button", name="Sign off").click()
        expect(self.page.get_by_text("Your reads are signed off.")).to_be_visible()
