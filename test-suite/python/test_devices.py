"""Device loops become pipelines with the hints that their remarks print."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import CLANG, PLUGIN, ROOT

PROGRAMS = ROOT / "test-suite/firmware/devices"
FLAGS = [
    "-O2",
    "-Wno-empty-body",
    "-fno-pic",
    "-DN=640",
    f"-I{ROOT}/include",
    "-fno-caret-diagnostics",
]
BOARD = ["--target=arm-none-eabi", "-mcpu=cortex-m33", "-nostdlibinc"]
BOARD += ["-isystem", "/usr/lib/picolibc/arm-none-eabi/include"]


@unittest.skipUnless(os.uname().machine == "x86_64", "the mock steps over x86 instructions")
class Devices(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.mock = cls.home / "mock.o"
        subprocess.run([CLANG, *FLAGS, "-c", PROGRAMS / "mock.c", "-o", cls.mock], check=True)

    def compile(self, source, flags, options=None):
        plugin = [f"-fpass-plugin={PLUGIN}", "-Rpass=kpn", "-Rpass-missed=kpn"] * bool(options)
        command = [CLANG, *FLAGS, *flags, *plugin, "-c", PROGRAMS / source, "-o", self.home / "o"]
        env = {**os.environ, "KPN_OPTIONS": options or ""}
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stderr

    def samples(self, **env):
        program = self.home / "program"
        subprocess.run([CLANG, "-no-pie", self.home / "o", self.mock, "-o", program], check=True)
        env = {**os.environ, "KPN_WORKERS": "4", **env}
        return subprocess.run(program, env=env, check=True, capture_output=True, timeout=60).stdout

    def hints_for(self, source, flags):
        remarks = self.compile(source, flags + BOARD, "--cores=4")
        hints = re.findall(r'\{ kind = "device".*? \}', remarks)
        self.assertEqual(len(hints), 2, remarks)
        (self.home / "hints.toml").write_text(f"version = 1\nhint = [{', '.join(hints)}]\n")
        return f"--hints={self.home}/hints.toml"

    def check(self, source, flags, block=1, hints=None, hosted=False):
        self.compile(source, flags)
        expected = self.samples()
        self.assertGreater(len(set(expected.split())), 20)
        hints = self.hints_for(source, flags) if hints is None else hints
        remarks = self.compile(source, flags + BOARD, f"--cores=4 {hints}")
        self.assertRegex(remarks, r"tasks; device '\w+' \(serial.* -> device '\w+' \(serial")
        self.assertRegex(remarks, r"mapped this loop onto [234] cores")
        self.compile(source, flags, f"--force --cores=4 {hints} --model-dir={self.home}/model")
        self.assertEqual(self.samples(AHEAD=str(block)), expected)
        if hosted:
            self.assertIn("parallelised this", self.compile(source, flags, f"--force {hints}"))
            self.assertEqual(self.samples(), expected)

    def test_adc_to_dac(self):
        for flags, block in ([], 1), (["-DEXTERN"], 1), (["-DBLOCK"], 64):
            with self.subTest(flags):
                self.check("adc_to_dac.c", flags, block, hosted=True)

    def test_each_kind_of_device(self):
        for source, block in ("dma.c", 64), ("fork_join.c", 1):
            for kind in 1, 2, 4:
                with self.subTest(source=source, kind=kind):
                    self.check(source, [f"-DDEV={kind}"], block)

    def test_stop_flag(self):
        self.check("stop_flag.c", ["-DDEV=1"], hosted=True)

    def test_drivers_with_buffers(self):
        self.check("block_drivers.c", ["-DDEV=1"], 32)

    def test_macro_and_pins(self):
        self.check("named_drivers.c", ["-DDEV=4"], hints="")
        (model,) = (self.home / "model").glob("named_drivers*.main.1.json")
        patterns = json.loads(model.read_text())["mapping"]["patterns"]
        self.assertEqual([patterns[0], patterns[-1]], [[1], [3]])

    def test_the_caller_cannot_both_wait_and_play(self):
        (self.home / "pin.toml").write_text(
            'version = 1\nhint = [{kind="device", name="adc", calls=["adc_read"]},'
            ' {kind="device", name="dac", calls=["dac_write"], core=0}]'
        )
        remarks = self.compile("adc_to_dac.c", ["-DEXTERN"], f"--hints={self.home}/pin.toml")
        self.assertRegex(remarks, "not parallelised.*--cores=2")
        self.check("adc_to_dac.c", ["-DEXTERN"], hints=f"--hints={self.home}/pin.toml")

    def test_one_device_keeps_its_order(self):
        (self.home / "one.toml").write_text(
            'version = 1\nhint = [{kind="device", name="codec", calls=["adc_read", "dac_write"]}]'
        )
        options = f"--force --cores=4 --hints={self.home}/one.toml"
        remarks = self.compile("adc_to_dac.c", ["-DEXTERN"], options)
        self.assertIn("adc_to_dac.c:13:3: remark", remarks)
        self.assertNotRegex(remarks, "device 'codec'.*device 'codec'")
