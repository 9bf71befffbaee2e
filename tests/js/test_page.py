"""Tries the demo page, and so the package, in headless Chromium.

tools/release/check_package.sh runs it.
"""

import base64
import functools
import http.server
import mimetypes
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "models/digits"
CORPUS = ROOT.parent / "shared/corpus"
SCREENSHOTS = ROOT / "build-wasm"
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, type, text] of files) {
    dataTransfer.items.add(new File([Uint8Array.fromBase64(text)], name, { type }));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

expect.set_options(timeout=60_000)


class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.server.requests.append((self.command, self.path))
        if self.server.is_isolated:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


@pytest.fixture
def page(browser, request):
    """The page, from a server that isolates it unless the test's parameter is false."""
    site = ROOT / "dist/wasm/demo"
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=site)
    )
    server.is_isolated, server.requests = getattr(request, "param", True), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}/"
    context = browser.new_context(viewport={"width": 1240, "height": 900})
    urls, faults = [], []
    context.on("request", lambda sent: urls.append(sent.url))
    opened = context.new_page()
    opened.on("pageerror", faults.append)
    opened.on("console", lambda said: said.type == "error" and faults.append(said.text))
    opened.goto(origin)
    yield opened
    context.close()
    server.shutdown()
    assert not faults
    # Nothing left the machine: the page only asked its own site for the site's own files.
    assert all(url.startswith(origin) for url in urls)
    assert all(verb == "GET" and (site / path[1:]).exists() for verb, path in server.requests)


def drop(page, *paths):
    def describe(path):
        content = base64.b64encode(path.read_bytes()).decode()
        return [path.name, mimetypes.guess_type(path)[0] or "", content]

    page.evaluate(DROP, [describe(path) for path in paths])


def wait_for_result(page):
    expect(page.locator("#time")).to_contain_text("ms")


@pytest.mark.parametrize(
    ("page", "threads"), [(True, min(4, os.cpu_count())), (False, 1)], indirect=["page"]
)
def test_the_sample_runs_with_and_without_isolation(page, threads):
    page.screenshot(path=SCREENSHOTS / "empty.png")
    page.click("#sample")
    wait_for_result(page)
    label = (DIGITS / "labels.txt").read_text().splitlines()[3]
    score = np.load(DIGITS / "expected.npy")[0, 3]
    expect(page.locator("#findings li").first).to_have_text(f"{label}{score:.1%}")
    expect(page.locator("#threads")).to_have_text(str(threads))
    page.fill("#filter", "conv")
    page.locator("#ops summary").first.click()
    expect(page.locator("#ops [open]")).to_contain_text("strides")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 400, "height": 800})
    page.screenshot(path=SCREENSHOTS / "phone.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_detector_follows_its_yaml_file(page):
    drop(page, *(CORPUS / "models/blazeface-1000e-pb").iterdir())
    page.set_input_files("#picture-file", CORPUS / "assets/face.jpg")
    wait_for_result(page)
    expect(page.locator("#findings li").first).to_contain_text("face")
    page.screenshot(path=SCREENSHOTS / "faces.png", full_page=True)


def test_a_model_without_one_takes_a_preset(page):
    page.set_input_files("#model-files", list((CORPUS / "models/ppocrv3-det-ch-pb").iterdir()))
    expect(page.locator("#op-counts")).to_contain_text("conv2d")
    page.click("#settings summary")
    page.select_option("#preset", "detector")
    drop(page, CORPUS / "assets/ocr_photo_11.jpg")
    wait_for_result(page)
    expect(page.locator("#steps")).to_contain_text("640x640")
    expect(page.locator("#findings li")).to_have_count(2)  # The text and the background.
    page.screenshot(path=SCREENSHOTS / "text.png", full_page=True)


def test_names_stay_text(page, tmp_path):
    # A protobuf string may be swapped for another of its length.
    program = (DIGITS / "digits.pdmodel").read_bytes()
    program = program.replace(b"\x05image", b"\x05<img>").replace(b"\x07softmax", b"\x07<iframe")
    (tmp_path / "<u>.pdmodel").write_bytes(program)
    shutil.copy(DIGITS / "digits.pdiparams", tmp_path / "<u>.pdiparams")
    drop(page, *tmp_path.iterdir())
    expect(page.locator("#ports")).to_contain_text("<img>")
    expect(page.locator("#ops")).to_contain_text("<iframe")
    expect(page.locator("#error")).to_contain_text("<iframe")
    expect(page.locator("#model-name")).to_contain_text("<u>.pdmodel")
    page.locator("#ops summary").first.click()
    expect(page.locator("#ops [open]")).to_contain_text("<img>")
    assert page.locator("main img, main iframe, main u").count() == 0

    markup = "<img src=x onerror=alert(1)>"
    (tmp_path / "labels.txt").write_text(f"{markup}\n" * 10)
    drop(page, DIGITS / "digits.nb", DIGITS / "sample.png", tmp_path / "labels.txt")
    expect(page.locator("#findings li").first).to_contain_text(markup)
    assert page.locator("main img").count() == 0


def test_a_bad_file_is_named_and_the_page_goes_on(page, tmp_path):
    (tmp_path / "cut.nb").write_bytes((DIGITS / "digits.nb").read_bytes()[:500])
    drop(page, tmp_path / "cut.nb")
    expect(page.locator("#error")).to_contain_text("cut.nb")
    page.click("#sample")
    wait_for_result(page)
    expect(page.locator("#error")).to_be_hidden()
