"""A gate as JSON, JUnit XML or Markdown."""

import re
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.gates.model import Gate
from runlake.gates.verdict import worst
from runlake.render.json_text import indented
from runlake.render.tables import harmless

_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def rendered(gate: Gate, form: str) -> bytes:
    if form == "json":
        return indented(gate)
    if form == "junit":
        return _junit(gate)
    from runlake.render.templates import render

    return render("summary.md", gate=gate)


def read_gate(path: Path) -> Gate:
    try:
        gate = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Gate)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RunlakeError(
            f"{path} is not a runlake.gate/v1 file ({error}). Write one with: runlake gate -o FILE"
        ) from None
    if not gate.checks or gate.verdict != worst(check.status for check in gate.checks):
        raise RunlakeError(f"The verdict in {path} does not follow from its checks. Write it again with: runlake gate")
    return gate


def _junit(gate: Gate) -> bytes:
    """One test case per check. An inconclusive one is an error, not a skip, so that no CI shows it as green."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    def text(value: str) -> str:
        return _NOT_IN_XML.sub("\ufffd", harmless(value))

    tags = {"fail": "failure", "inconclusive": "error", "waived": "skipped", "not_applicable": "skipped"}
    found = [tags.get(check.status) for check in gate.checks]
    counts = {"failures": found.count("failure"), "errors": found.count("error"), "skipped": found.count("skipped")}
    totals = {name: str(count) for name, count in ({"tests": len(found)} | counts).items()}
    root = Element("testsuites", totals, name="runlake")
    suite = SubElement(root, "testsuite", totals, name=text(f"{gate.suite or 'default'}: {gate.batch or 'no batch'}"))
    for check, tag in zip(gate.checks, found, strict=True):
        case = SubElement(suite, "testcase", classname=f"runlake.{check.kind}", name=text(check.name))
        detail = SubElement(case, tag, message=text(check.message)) if tag else SubElement(case, "system-out")
        detail.text = "\n".join(map(text, [check.message, *(check.runs or check.cases)]))
    SubElement(suite, "system-out").text = text(f"{gate.summary} {gate.caveat or ''}".rstrip())
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
