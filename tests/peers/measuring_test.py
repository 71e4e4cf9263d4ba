"""Checks the arithmetic and the files of `compare` and `report` on small made-up figures. It needs no peer."""

import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from measuring import figures, results, tables
from measuring.results import MeasureError, Section

CONTEXT = {"processor": "P", "instruction_set": "avx2", "pool_threads": 2, "tinyml_version": "1", "compiler": "C"}
CONTEXT["library_build_type"] = "release"
TIMES = {
    "peers/a/train": {"torch": 8.0, "jax": 16.0, "tinyml": 1.0},
    "peers/dense-large/predict": {"torch": 4.0, "ort": 1.0, "tinyml": 2.0},
    "peers/alone/predict": {"tinyml": 1.0},
}


class Measuring(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "results.json"

    def report(self, *flags: object) -> subprocess.CompletedProcess[str]:
        command = [Path(__file__).with_name("report"), self.file, *map(str, flags)]
        return subprocess.run(command, capture_output=True, text=True)

    def test_the_lead_is_over_the_best_peer(self) -> None:
        found = [(round(figure.value, 9), figure.met) for figure in figures.speed(TIMES)]
        self.assertEqual(found, [(2, False), (8, True), (0.5, False)])

    def test_two_threads_need_gain_no_more_than_two_processes(self) -> None:
        long = {"one thread": 12.0, "two threads": 8.0, "two processes": 9.0}
        short = {"one thread": 1.0, "two threads": 2.0, "two processes": 0.5}
        found = [(figure.value, figure.where) for figure in figures.threads({"long": long, "short": short})]
        self.assertEqual(found, [(0.5, "short"), (1.125, "long")])

    def test_a_printed_table_reads_back(self) -> None:
        self.file.write_text(f"noise\n{tables.everyone(TIMES, 'ms', 'speed-up')}\n\nmore / noise")
        self.assertEqual(results.rows_of_printed_table(self.file), TIMES)

    def test_saving_keeps_other_measurements_and_spares_a_foreign_file(self) -> None:
        sections = {"speed": Section(TIMES, CONTEXT), "memory": Section({}, CONTEXT)}
        for name, section in sections.items():
            results.save(self.file, {name: section})
        self.assertEqual(results.load(self.file), sections)
        newer = self.file.read_text().replace('"version": 1', '"version": 2')
        self.file.write_text(newer)
        self.assertRaisesRegex(MeasureError, "version 2", results.save, self.file, sections)
        self.assertEqual(self.file.read_text(), newer)

    def test_report_fills_a_page_draws_a_chart_and_fails_on_a_miss(self) -> None:
        counted = {name: {"float ops": 5e7, "ms per GFLOP at peak": 10.0} for name in TIMES}
        speed = Section(TIMES, CONTEXT, stored_peers="yesterday")
        results.save(self.file, {"speed": speed, "float-ops": Section(counted, CONTEXT)})
        page, chart = self.folder / "page.md", self.folder / "chart.svg"
        wanted = ("speed table", "speed conditions", "avx2 summary")
        page.write_text("".join(f"kept\n<!-- report: {name} -->\nstale\n<!-- end -->\n" for name in wanted))
        self.assertEqual(self.report("--page", page, "--chart", chart).returncode, 0)
        text = page.read_text()
        self.assertIn("| `a/train` | 1 | 8 | PyTorch | 8.00 | 50 | 50% |", text)
        self.assertIn("stored on yesterday", text)
        self.assertIn("geometric mean of 2: **4.00**", text)  # without ONNX Runtime
        self.assertEqual((text.count("kept"), text.count("stale")), (3, 0))
        self.assertLessEqual({"a/train", "8.00", "0.50"}, set(ElementTree.parse(chart).getroot().itertext()))
        self.assertEqual(self.report("--check").returncode, 1)

    def test_the_headline_needs_a_whole_run_and_names_its_machine(self) -> None:
        page = self.folder / "page.md"
        page.write_text("<!-- report: headline -->\n<!-- end -->\n")
        memory = Section({"peers/a/train": {"torch": 8.0, "tinyml": 2.0}}, CONTEXT)
        results.save(self.file, {"speed": Section(TIMES, CONTEXT), "memory": memory})
        self.assertIn("asks for 'headline'", self.report("--page", page).stderr)
        results.save(self.file, {"start-up": Section({"start-up/a": {"tf": 30.0, "tinyml": 2.0}}, CONTEXT)})
        self.assertEqual(self.report("--page", page).returncode, 0)
        text = " ".join(page.read_text().split())
        for part in ("Over 2 ", "is 2.0 times", "and 0.5 times", "25% of", "15 times sooner", "P, avx2, threads: 2."):
            self.assertIn(part, text)


if __name__ == "__main__":
    unittest.main()
