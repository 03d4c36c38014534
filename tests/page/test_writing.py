"""Writing a page, which takes no browser."""

import json
import re

from building import constant, node, placeholder, solved


def test_the_command_writes_one_file_that_names_no_other(run, tmp_path):
    done = run("draw", "examples/unet.onnx", "-o", target := tmp_path / "unet.HTML", "--json")
    assert (done.exit_code, json.loads(done.stdout)["output"]) == (0, str(target))
    assert list(tmp_path.iterdir()) == [target]
    text = target.read_text("utf-8")
    assert "default-src 'none'" in text
    assert not re.search(r"https?:|src=|url\(|@import|unsafe-|innerHTML|\beval\(|examples/", text)


def test_a_model_with_an_error_gets_its_page_and_status_1(run, tmp_path):
    broken = ("examples/unet.onnx", "--input", "image=[1, 3, 250, 250]")
    assert run("draw", *broken, "-o", tmp_path / "page.html").exit_code == 1
    assert "cannot join" in (tmp_path / "page.html").read_text("utf-8")


def test_nothing_is_written_for_a_tensor_that_is_not_there(run, tmp_path):
    done = run("draw", "examples/unet.onnx", "--around", "maks", "-o", tmp_path / "page.html")
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "did you mean 'mask'?" in done.stderr


def test_stories_that_overlap_are_stored_once(tmp_path):
    def page_bytes(n):
        joins = [node(f"x{i + 1}", "ConcatV2", f"x{i}", "row", "axis") for i in range(n)]
        start = placeholder("x0", [None]), placeholder("row", [1]), constant("axis", 0)
        return solved(*start, *joins).draw(tmp_path / "page.html").stat().st_size

    empty, short, long = map(page_bytes, (1, 9, 81))
    assert long - empty < 11 * (short - empty)
