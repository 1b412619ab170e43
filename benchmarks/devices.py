"""Building a C header for small chips, and running it in emulators of them."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trainables.data.arrays import Array

CORTEX_M0 = ["-mcpu=cortex-m0"]
CORTEX_M4F = ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-Os"]

_RAM, _RAM_SIZE, _RETURN = 0x2000_0000, 0x10_0000, 0x0FF0_0000
_ON_AVR = """
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "net.h"
static const int32_t rows[][NET_NUMBERS + NET_LABELS] PROGMEM = {%(rows)s};
static void put(char letter) {
    while (!(UCSR0A & 1 << UDRE0)) {}
    UDR0 = letter;
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {
        int32_t numbers[NET_NUMBERS + 1];
        int labels[NET_LABELS + 1];
        memcpy_P(numbers, rows[row], 4 * NET_NUMBERS);
        for (int i = 0; i < NET_LABELS; i++) labels[i] = pgm_read_word(&rows[row][NET_NUMBERS + i]);
        uint32_t answer = %(call)s;
        put('=');
        for (int bit = 28; bit >= 0; bit -= 4) put("0123456789abcdef"[answer >> bit & 15]);
        put('\\n');
    }
    sleep_mode(); /* with no interrupt to wake it, this ends the emulator */
}
"""


def missing_tools() -> list[str]:
    return [name for name in ("arm-none-eabi-gcc", "avr-gcc", "simavr") if not shutil.which(name)]


def _run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout + done.stderr


def int8_call(has_classes: bool) -> str:
    return f"net_predict_int(numbers, labels{', 0' if has_classes else ''})"


def _link(folder: Path, code: str, flags: Sequence[str], libraries: Sequence[str]) -> int:
    (folder / "arm.c").write_text(code)
    bare = ["-mthumb", "-nostdlib", "-Wl,-e,run,-Ttext=0,--gc-sections", "-ffunction-sections"]
    _run(folder, "arm-none-eabi-gcc", *flags, *bare, "arm.c", *libraries, "-o", "arm.elf")
    _run(folder, "arm-none-eabi-objcopy", "-O", "binary", "arm.elf", "arm.bin")
    text, data = _run(folder, "arm-none-eabi-size", "arm.elf").splitlines()[1].split()[:2]
    return int(text) + int(data)


def build_for_arm(folder: Path, code: str, chip: Sequence[str] = CORTEX_M0) -> int:
    """Link a function `run` with what it needs, and nothing else. Return the bytes of flash."""
    return _link(folder, code, [*STRICT, *chip], ["-lgcc"])


def flash_on_arm(code: str, *flags: str) -> int:
    """The flash that another project's `run` takes. It may warn, and may need the C library."""
    with tempfile.TemporaryDirectory() as folder:
        return _link(Path(folder), code, ["-Os", "-w", *CORTEX_M0, *flags], ["-lc_nano", "-lgcc"])


def build_int8_for_arm(folder: Path, has_classes: bool) -> int:
    signature = "long run(const long *numbers, const int *labels)"
    return build_for_arm(
        folder, f'#include "net.h"\n{signature} {{ return {int8_call(has_classes)}; }}\n'
    )


@dataclass
class Emulated:
    answers: list[int]
    instructions: int = 0
    """The most for one row."""
    stack: int = 0


def run_on_arm(folder: Path, numbers: Array, labels: Array) -> Emulated:
    """Call the last build's `run` for each row. Both arrays hold 32-bit values."""
    import unicorn
    from unicorn import arm_const as arm

    chip, top = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB), _RAM + _RAM_SIZE
    chip.mem_map(0, _RETURN + 0x1000)
    chip.mem_map(_RAM, _RAM_SIZE)
    chip.mem_write(0, (folder / "arm.bin").read_bytes())
    chip.reg_write(arm.UC_ARM_REG_C1_C0_2, 0xF << 20)  # these two turn floating point on
    chip.reg_write(arm.UC_ARM_REG_FPEXC, 1 << 30)
    entry = int.from_bytes((folder / "arm.elf").read_bytes()[24:28], "little")
    found, blocks, lengths = Emulated([]), list[tuple[int, int]](), dict[tuple[int, int], int]()

    def enter(_: Any, address: int, size: int, __: Any) -> None:
        blocks.append((address, size))

    chip.hook_add(unicorn.UC_HOOK_BLOCK, enter)
    for row_numbers, row_labels in zip(numbers, labels, strict=True):
        chip.mem_write(_RAM, row_numbers.tobytes() + row_labels.tobytes())
        chip.mem_write(top - 0x10000, b"\xa5" * 0x10000)
        registers = [_RAM, _RAM + row_numbers.nbytes, top, _RETURN | 1]
        for name, value in zip(("R0", "R1", "SP", "LR"), registers, strict=True):
            chip.reg_write(getattr(arm, f"UC_ARM_REG_{name}"), value)
        blocks.clear()
        chip.emu_start(entry | 1, _RETURN)
        for block in set(blocks) - lengths.keys():
            lengths[block] = _instructions(bytes(chip.mem_read(*block)))
        found.answers.append(int(np.uint32(chip.reg_read(arm.UC_ARM_REG_R0)).astype(np.int32)))
        found.instructions = max(found.instructions, sum(lengths[block] for block in blocks))
        used = bytes(chip.mem_read(top - 0x10000, 0x10000)).lstrip(b"\xa5")
        found.stack = max(found.stack, len(used))
    return found


def _instructions(code: bytes) -> int:
    """Count Thumb instructions, of which those that begin with 11101 or more take four bytes."""
    place = count = 0
    while place < len(code):
        place, count = place + (4 if code[place + 1] >> 3 >= 0b11101 else 2), count + 1
    return count


def run_on_uno(folder: Path, numbers: Array, labels: Array, has_classes: bool) -> list[int]:
    """Build net.h for an Arduino Uno's chip, with these rows in its flash, and run it."""
    rows = ", ".join(
        "{" + ", ".join(f"{v}L" for v in row) + "}" for row in np.hstack([numbers, labels])
    )
    (folder / "avr.c").write_text(_ON_AVR % {"rows": rows, "call": int8_call(has_classes)})
    _run(
        folder, "avr-gcc", *STRICT, "-Wno-type-limits", "-mmcu=atmega328p", "avr.c", "-o", "avr.elf"
    )
    printed = _run(folder, "simavr", "-m", "atmega328p", "-f", "16000000", "avr.elf")
    return [
        int.from_bytes(bytes.fromhex(h), signed=True) for h in re.findall("=([0-9a-f]{8})", printed)
    ]
