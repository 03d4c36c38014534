"""A page in a browser, against what the API says of the same model."""

import json
import re
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import shapewright
import synthetic
from building import call, constant, function, model, node, placeholder, solved, weights

EXAMPLES = Path(__file__).parents[2] / "examples"
UNET = EXAMPLES / "unet.onnx"
BRANCHES = """<ir_version: 9, opset_import: ["": 18]>
g (float[n, 4] x, float[m, 4] z) => (float[] y) <float[1] scale = {0.7}, int64[1] nine = {9}> {
  rows = Shape <end = 1> (x)
  long = Greater (rows, nine)
  [pick] chosen = If (long) <
    then_branch = a () => (float[] p) { turned = Transpose (x) [work] p = MatMul (x, turned) },
    else_branch = b () => (float[] q) { flipped = Transpose (z) [work] q = MatMul (z, flipped) }>
  y = Resize <axes = [0]> (chosen, , scale)
}"""

SHAPES = """() => JSON.stringify(Object.fromEntries(model.nodes.flatMap((node) => node.site ? [] :
    node.outputs.flatMap((tensor, port) => !tensor?.shape ? [] : [[tensor.name,
        [...shapeOf(node.number, port).querySelectorAll(".axis")].map((axis) => axis.text)]]))))"""
STORIES = """() => JSON.stringify(Object.fromEntries(model.nodes.flatMap((node) => node.site ? [] :
    node.outputs.filter((tensor) => tensor?.steps).map(({name, steps}) => [name, steps.map((last) =>
        story(last).map((s) => [model.formulas[s.size][0], s.formula, s.message]))]))))"""


@pytest.fixture(scope="module")
def unet():
    return shapewright.infer(UNET)


def tflite_result():
    pytest.importorskip("ai_edge_litert")
    from dialects.tflite.models import classifier

    return shapewright.infer(classifier().serialized(), {"image": ["batch", 8, 8, 3]})


def torch_result():
    torch = pytest.importorskip("torch")
    layers = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Flatten(0))
    shapes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(layers, (torch.zeros(2, 4),), dynamic_shapes=shapes)
    return shapewright.infer(program, {"input": ["batch", 4]})


def calling_result():
    layer = function("layer", ["a"], ["y"], weights("k", 4, 4), node("y", "MatMul", "a", "k"))
    calls = call("first", "layer", "x"), call("second", "layer", "both")
    both = constant("axis", 0), node("both", "ConcatV2", "first", "x", "axis")
    return solved(placeholder("x"), layer, *calls, *both, x=["batch", 4])


MODELS = {
    "onnx": (lambda: shapewright.infer(UNET), {"batch": 3, "h": 48, "w": 2**30}),
    "branches": (
        lambda: shapewright.infer(onnx.parser.parse_model(BRANCHES)),
        {"n": 2**24 + 7, "m": 10},
    ),
    "tf": (calling_result, {"batch": 7}),
    "tflite": (tflite_result, {"batch": 5}),
    "torch": (torch_result, {"batch": 9}),
}


def enter(page, **sizes):
    for name, number in sizes.items():
        page.get_by_label(name, exact=True).fill(str(number))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def selected(page):
    return page.text_content("#rows [aria-selected=true] .text")


@pytest.mark.parametrize("name", MODELS)
def test_shapes_costs_and_stories_are_those_of_the_api(opened, name):
    build, sizes = MODELS[name]
    page = opened(result := build())
    enter(page, **sizes)
    shapes = {name: list(map(str, shape)) for name, shape in result.at(sizes).items()}
    assert json.loads(page.evaluate(SHAPES)) == shapes
    shown = page.eval_on_selector_all(".cost dd", "(all) => all.map((each) => each.title)")
    assert shown == [f"{figure:,}" for figure in result.cost(sizes).total]
    assert json.loads(page.evaluate(STORIES)) == {
        name: [[list(step[:3]) for step in axis.steps] for axis in result.explain(name)]
        for name in result
    }


def test_each_branch_and_call_has_its_own_nodes(opened):
    page = opened(MODELS["branches"][0]())
    enter(page, n=10, m=3)
    page.fill("#search", "work")
    assert texts(page, "#rows .text") == [
        *("pick", "pick/then_branch", "work", "pick/else_branch", "work")
    ]
    assert texts(page, "#rows .macs") == ["400", "400", "400", "", ""]
    page = opened(calling_result())
    enter(page, batch=5)
    page.fill("#search", "matmul")
    assert [text for text in texts(page, "#rows .tensor") if text][1::2] == [
        *("float32[5, 4]", "float32[10, 4]")
    ]


def test_formulas_show_on_request_and_for_an_empty_box(opened, unet):
    page = opened(unet)
    enter(page, h="")
    assert page.text_content(".outputs .shape") == "float32[1, 1, h, 128]"
    assert texts(page, ".cost dd")[0] == "\N{EN DASH}"
    page.get_by_label("Formulas").check()
    assert page.text_content(".outputs .shape") == "float32[batch, 1, h, w]"
    for text in ("-1", "1.5", "1e3", str(2**31), "h"):
        enter(page, w=text)
        assert page.text_content("#verdict").startswith("w must be a whole number from 0")


def test_the_marked_node_is_the_one_that_fails_in_a_run(opened, unet):
    ort = pytest.importorskip("onnxruntime")
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session, page, blamed = ort.InferenceSession(UNET, options), opened(unet), set()
    for h in (32, 33, 34, 36, 40, 42, 47):
        try:
            session.run(None, {"image": np.zeros((1, 3, h, 16), "f")})
            failing = []
        except Exception as error:
            failing = re.findall("Name:'(.*?)'", str(error))
        enter(page, h=h)
        assert [text.split()[1] for text in texts(page, "#verdict a")] == failing, h
        blamed.update(failing)
    assert len(blamed) == 4


def test_sizes_that_fail_are_marked_and_mended(opened, unet):
    page = opened(unet, around="up4/join")
    enter(page, batch=2, h=40)
    assert texts(page, "#rows .marked-fails .text") == ["join"]
    assert "is false at" in page.text_content("#details .notice")
    assert texts(page, ".conditions .badge") == ["fails", "holds"]
    # The formula `h // 8` was simplified for multiples of 16, so it has no number here.
    assert page.text_content("#details .shape") == "float32[2, 8, h // 8, 16]"
    assert texts(page, "#verdict button") == ["h = 32", "h = 48"]
    page.click("#verdict button >> nth=1")
    assert page.text_content("#details .shape") == "float32[2, 8, 6, 16]"
    assert texts(page, "#rows .marked-fails") == texts(page, "#details .notice") == []


def test_sizes_that_must_be_equal_and_assumptions(opened):
    parts = model(placeholder("x"), placeholder("y"), node("sum", "AddN", "x", "y"))
    page = opened(shapewright.infer(parts, {"x": ["a"], "y": ["b"]}, assume="a <= 500"))
    enter(page, a=20)
    assert "AddN sum fails" in page.text_content("#verdict")
    page.get_by_role("button", name="b = 20").click()
    assert page.text_content(".outputs .shape") == "float32[20]"
    enter(page, a=501)
    assert page.text_content("#verdict").startswith("An assumption fails: a <= 500")


def test_an_axis_tells_its_origin_and_links_lead_on_and_back(opened, unet):
    page = opened(unet, around="up4/join")
    page.click("#details .axis >> nth=2")
    (explanation,) = unet.explain("up4/join", 2)
    assert texts(page, ".steps .message") == [step.message for step in explanation.steps]
    assert texts(page, ".steps code")[0].startswith("16 = h // 8")
    page.click(".steps .message >> nth=-1")
    assert selected(page) == "image"
    page.click("#details .neighbours a")
    assert page.text_content("#details h2") == "down1/conv"
    page.evaluate("history.go(-2)")
    page.wait_for_selector(".origin")
    assert page.text_content("#details h2") == "up4/join"


def test_errors_and_unknowns_come_first(opened):
    broken = function("f", ["a"], ["y"], weights("k", 3, 4), node("y", "MatMul", "a", "k"))
    result = solved(
        *(placeholder("x", [2, 5]), broken, call("layers/outer", "f", "x")),
        *(
            node("odd", "Mystery", "x"),
            node("some", "Where", "x"),
            node("same", "Identity", "some"),
        ),
    )
    page = opened(result)
    assert page.text_content("#overview > :first-child h2") == "Errors1"
    assert result.errors[0].message in page.text_content(".errors")
    assert texts(page, ".errors .trace")[:-1] == list(result.errors[0].trace)
    assert "no rule" in page.text_content(".warnings")
    assert texts(page, ".unknowns .reach")[0] == "2 tensors"
    assert texts(page, ".cost") == []
    page.click(".errors a")
    assert selected(page) == "y"
    assert "In f, called by PartitionedCall layers/outer" in page.text_content("#details")
    page.click(".outputs li:has-text('same') .axis.unknown")
    assert "Lost at Where some" in page.text_content(".origin")
    page.click(".outputs li:has-text('odd') .axis.unknown")
    assert "the op has no rule" in page.text_content(".origin")


def test_names_stay_text(opened, tmp_path):
    names = {
        "</script><script>document.title = 1</script>": None,
        "<!--<script>": None,
        "<img src=x onerror=\"document.title = '2'\">&amp;": None,
        "__proto__/constructor": None,
        "__proto__/__proto__": None,
        "$data ${scripts} \\u003c é😀": None,
        "a\0\n\x1b\u2028\u202e\ud800": r"a\x00\x0a\x1b\u{2028}\u{202e}\u{d800}",
        "/": None,
        "x/" * 3000: None,
    }
    nodes = [node(name, name, "x", __proto__=name) for name in names]
    page = opened(solved(placeholder("x"), *nodes, x=["__proto__", "constructor"]))
    enter(page, __proto__=3, constructor=4)
    assert page.text_content(".inputs .shape") == "float32[3, 4]"
    for number, (name, shown) in enumerate(names.items(), 1):
        page.evaluate(f"location.hash = '#{number}'")
        page.wait_for_selector(f"#details a[href^='#{number}.']")
        assert texts(page, "#details :is(h2, .kind)") == [shown or name] * 2
        assert texts(page, "#details .pairs dt") == ["__proto__"]
    assert page.title() == "the model · shapewright"
    assert texts(page, "img") == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_policy_lets_no_other_script_run(tab, unet, tmp_path):
    path = unet.draw(tmp_path / "page.html")
    planted = "<script>window.ran = 1</script><p id='end' style='color: red'></p></body>"
    path.write_text(path.read_text("utf-8").replace("</body>", planted), "utf-8")
    tab.goto(path.as_uri())
    assert tab.evaluate("[window.ran, byId('end').style.color]") == [None, ""]
    assert tab.text_content("h1") == "unet.onnx"


def test_by_keyboard(opened, unet):
    page = opened(unet)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "ArrowUp", "ArrowUp", "ArrowDown")
    assert page.text_content(".inputs .shape") == "float32[2, 3, 128, 128]"
    press("/", *"up3", "Space", *"concat", "Enter")
    assert (selected(page), page.text_content("#matches")) == ("join", "1 found")
    press("Enter", "Tab", "Tab", "Tab", "Enter")
    assert page.text_content(".origin h4") == "Where axis 2 comes from"
    press("Escape", "/", "Backspace", "Tab", "Tab", "ArrowLeft")
    assert selected(page) == "up3"
    press("ArrowLeft", "ArrowDown")
    assert selected(page) == "up2"
    press("ArrowUp", "ArrowRight", "ArrowRight")
    assert selected(page) == "upsample"
    press("End")
    active = page.get_attribute("#tree", "aria-activedescendant")
    assert page.text_content(f"#{active} .text") == "mask"


CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) =>
        sum + weight * ((channels(colour)[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
    const behind = (each) => channels(getComputedStyle(each).backgroundColor)[3] === 0
        ? behind(each.parentElement) : light(getComputedStyle(each).backgroundColor);
    const ratios = [...document.querySelectorAll("body *")].filter((each) => each.innerText)
        .map((each) => light(getComputedStyle(each).color) / behind(each));
    return [behind(document.body), Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_in_light_and_dark(opened, unet, scheme):
    page = opened(unet, width=360, scheme=scheme)
    enter(page, h=40)
    assert not page.is_visible("#details")
    page.click("#verdict a")
    page.click("#details .axis >> nth=2")
    assert page.locator("#details").bounding_box()["width"] == 360
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    brightness, contrast = page.evaluate(CONTRAST)
    assert (brightness > 0.5) == (scheme == "light")
    assert contrast >= 4.5
    page.click("#close")
    assert not page.is_visible("#details")


def test_a_long_list_has_only_the_rows_in_view(opened):
    page = opened(shapewright.infer(synthetic.chain(2000)))
    assert 20 < len(texts(page, "#rows .row")) < 50
    page.evaluate("byId('tree').scrollTop = 1e9")
    page.click("#rows .row:has-text('x1999') .axis")
    assert texts(page, ".steps .message") == ["axis 0 of the input 'x0:0'"]


def test_calls_that_multiply_are_listed_once(opened):
    page = opened(shapewright.infer(synthetic.doubling_calls(30)))
    assert page.text_content("#summary") == "tf · 94 nodes · 31 calls"
    assert "each body is listed once" in page.text_content(".cost")
    page.click(".outputs .axis")
    assert "too many calls" in page.text_content(".origin")


def test_a_number_that_is_fed_has_a_box(opened):
    counting = constant("zero", 0), constant("one", 1), node("all", "Range", "zero", "n", "one")
    page = opened(solved(placeholder("n", [], "int32"), *counting))
    for number, length in ((12, 12), (0, 0)):
        enter(page, n=number)
        assert page.text_content(".outputs .shape") == f"int32[{length}]"
    enter(page, n=-3)
    assert page.text_content("#verdict").startswith("Range all fails")
