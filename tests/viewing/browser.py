"""Real Chromium, on pages that this machine serves."""

import re
import shutil
from contextlib import contextmanager
from importlib.util import find_spec

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
_CHEAPER = ["--disable-gpu-compositing"]  # An emulated GPU is slower than none.
_LOCAL = ("http://127.0.0.1:", "http://localhost:", "file:", "data:", "blob:")
# Without a GPU, one frame takes seconds. So frames are few, and fill no pixel.
_SPARING = """
window.requestAnimationFrame = call => setTimeout(() => call(performance.now()), 100);
window.cancelAnimationFrame = clearTimeout;
const gl = WebGL2RenderingContext.prototype, compile = gl.shaderSource;
gl.shaderSource = function (shader) {
  compile.call(this, shader, "#version 300 es\\nvoid main(){}");
};
for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced",
                    "clear", "blitFramebuffer", "generateMipmap"]) gl[name] = () => {};
"""
# After an input, viser holds back the next ones for 50 ms and then sends only the newest. A timer
# of the page's own runs out after that one, however slow or fast the page is.
_AWAIT_THROTTLE = "new Promise(done => setTimeout(done, 50))"
_TIP = 0.155
"""How far the handle's arrowheads are from its middle, in m."""
_ON_SCREEN = """along => {
  const {camera, canvas, nodeRefFromName} = window.__viserMutable;
  const handle = Object.entries(nodeRefFromName).find(([name]) => name.endsWith("/handle"))[1];
  const point = handle.localToWorld(camera.position.clone().set(...along)).project(camera);
  const box = canvas.getBoundingClientRect();
  return [box.x + box.width * (1 + point.x) / 2, box.y + box.height * (1 - point.y) / 2];
}"""
_FAINTEST_TEXT = """within => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = layers => {
    for (pixel.fillStyle of layers) pixel.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(value => value / 255)
      .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const canvas = matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "white";
  const hasText = node => node.nodeType === Node.TEXT_NODE && node.data.trim();
  return [...document.querySelectorAll(within)]
    .filter(element => element.checkVisibility() && [...element.childNodes].some(hasText))
    .map(element => {
      const behind = [];
      for (let each = element; each; each = each.parentElement)
        behind.unshift(getComputedStyle(each).backgroundColor);
      const back = luminance([canvas, ...behind]);
      const front = luminance([canvas, ...behind, getComputedStyle(element).color]);
      return [Math.max(front / back, back / front), element.textContent];
    }).sort((a, b) => a[0] - b[0])[0];
}"""


def find_chromium():
    """Its path, or None if it or Playwright is missing."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    return next(found, None) if find_spec("playwright") else None


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        arguments = _QUIET + _SOFTWARE_WEBGL + _CHEAPER
        with driver.chromium.launch(executable_path=find_chromium(), args=arguments) as browser:
            yield browser


def visit(browser, url):
    """A tab on `url`. Its attribute `fetched` lists what it tried to get from elsewhere."""
    tab = browser.new_page(viewport={"width": 900, "height": 640})
    tab.set_default_timeout(60_000)
    tab.fetched = []

    def refuse(route):
        tab.fetched.append(route.request.url)
        route.abort()

    tab.route(lambda address: not address.startswith(_LOCAL), refuse)
    tab.add_init_script(_SPARING)
    tab.goto(url)
    return tab


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).dispatch_event("click")
    tab.evaluate(_AWAIT_THROTTLE)


def choose(tab, shown, option):
    tab.locator(f"input[value='{shown}']").first.dispatch_event("click")
    tab.get_by_role("option", name=option, exact=True).dispatch_event("click")
    tab.evaluate(_AWAIT_THROTTLE)


def faintest_text(tab, selector):
    """The lowest contrast among the elements, as WCAG measures it, and the text that has it."""
    return tab.evaluate(_FAINTEST_TEXT, selector)


def tick_of(tab):
    return int(re.search(r"tick (\d+)", tab.inner_text("#clock"))[1])


def drag_handle(tab, metres):
    """Pull the handle's z arrow, which points out of the gripper, with the mouse."""
    start, end = (tab.evaluate(_ON_SCREEN, [0, 0, z]) for z in (_TIP, _TIP + metres))
    tab.mouse.move(*start)
    tab.mouse.down()
    tab.mouse.move(*end, steps=3)
    tab.mouse.up()


def address_of(process):
    """Where a command says that its live page is."""
    said = []
    for line in process.stderr:
        if "The live page is at" in line:
            return line.split()[-1]
        said.append(line)
    raise AssertionError("".join(said))
