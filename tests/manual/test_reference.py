from tools.write_reference import COMMAND, PAGE, reference


def test_the_reference_is_what_the_code_says():
    assert PAGE.read_text(encoding="utf-8") == reference(), f"{PAGE.name} is out of date. Run: {COMMAND}"
