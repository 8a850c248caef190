"""Follows one thread through a kernel's sm_90 machine code, and counts what it executes.

Only integers are computed, which is enough for addresses and for the choice of a path. Anything
else, such as a float or a value from memory, is unknown, and a branch on it is not taken.
"""

import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

WORD = 2**32
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@(\S+)\s+)?(\S+?)(?:\s+(.*?))?\s*;")
PREDICATE = re.compile(r"!?U?P[0-9T]")
REGISTER = re.compile(r"\bU?R\d+")
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}
JOINS: dict[str, Callable[[int, int], int]] = {
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
}
WITHOUT_RESULT = {"STG", "STS", "STL", "BAR", "BSSY", "BSYNC", "NOP", "WARPSYNC", "YIELD", "BREAK"}


class Unknown(Exception):
    """An operand's value was not computed."""


@dataclass
class Instruction:
    guard: str
    name: str
    modifiers: list[str]
    operands: list[str]

    def access_bytes(self) -> int:
        sizes = {"128": 16, "64": 8, "U16": 2, "S16": 2, "U8": 1, "S8": 1}
        return next((sizes[word] for word in self.modifiers if word in sizes), 4)


@dataclass
class Trace:
    instructions: int = 0
    loads: list[int] = field(default_factory=list)  # The bytes of each, from global memory.
    stores: list[int] = field(default_factory=list)
    loads_in_flight: int = 0  # The most that were issued before the result of one was needed.
    names: set[str] = field(default_factory=set)


def parse(listing: str) -> dict[int, Instruction]:
    code = {}
    for address, guard, mnemonic, operands in INSTRUCTION.findall(listing.replace(".reuse", "")):
        name, *modifiers = mnemonic.split(".")
        code[int(address, 16)] = Instruction(guard or "PT", name, modifiers, operands.split(", "))
    return code


def signed(value: int, bits: int = 32) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def by_truth_table(table: int, a: int, b: int, c: int) -> int:
    result = 0
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def registers_from(first: str, count: int) -> list[str]:
    prefix = first.rstrip("0123456789")
    number = first[len(prefix) :]
    return [f"{prefix}{int(number) + i}" for i in range(count)] if number else []


class Thread:
    def __init__(self, banks: dict[int, bytes], block: int, index: int) -> None:
        self.banks = banks
        self.known = {"SR_CTAID.X": block, "SR_TID.X": index, "SR_CgaCtaId": 0}

    def read(self, operand: str, words: int = 1) -> int:
        limit: int = WORD**words
        if operand[0] in "-~!":
            value = self.read(operand[1:], words)
            return {"-": -value, "~": ~value, "!": 1 - value}[operand[0]] % limit
        if operand.startswith("0x"):
            return int(operand, 16)
        if operand.endswith(("RZ", "PT")):
            return int(operand.endswith("PT"))
        if constant := re.fullmatch(r"c\[(\w+)\]\[(.*)\]", operand):
            at = sum(self.read(term) for term in constant[2].split("+")) % WORD
            data = self.banks.get(int(constant[1], 16), b"")
            return int.from_bytes(data[at : at + 4 * words], "little")
        names = registers_from(operand, words) or [operand]
        if not all(name in self.known for name in names):
            raise Unknown
        return sum(self.known[name] << 32 * i for i, name in enumerate(names))

    def write(self, operand: str, value: int, words: int = 1) -> None:
        for i, name in enumerate(registers_from(operand, words)):
            self.known[name] = (value >> 32 * i) % WORD

    def addend(self, operand: str) -> int:
        """A negated register is its complement plus one, which may carry."""
        is_negated = operand[0] == "-" and not operand.startswith("-0x")
        return WORD - self.read(operand[1:]) if is_negated else self.read(operand)

    def execute(self, instruction: Instruction) -> None:
        """Computes the results, or else forgets what their registers held."""
        method = getattr(self, instruction.name.removeprefix("U").lower(), None)
        try:
            if method is None:
                raise Unknown
            method(instruction.modifiers, *instruction.operands)
        except Unknown:
            for name in results_of(instruction):
                self.known.pop(name, None)

    def mov(self, _: list[str], result: str, source: str, *lanes: str) -> None:
        self.write(result, self.read(source))

    s2r = s2ur = r2ur = mov

    def cs2r(self, modifiers: list[str], result: str, source: str) -> None:
        self.write(result, self.read(source), 1 if "32" in modifiers else 2)

    def ldc(self, modifiers: list[str], result: str, source: str) -> None:
        size = Instruction("", "", modifiers, []).access_bytes()
        value = self.read(source, 2) % 256**size
        is_signed = any(word[0] == "S" for word in modifiers)
        self.write(result, signed(value, 8 * size) if is_signed else value, (size + 3) // 4)

    def hfma2(self, _: list[str], result: str, *operands: str) -> None:
        """ptxas loads a constant as two halves that it adds to -0 * 0."""
        if operands[:2] != ("-RZ", "RZ") or len(operands) != 4:
            raise Unknown
        self.write(result, int.from_bytes(struct.pack(">ee", *map(float, operands[2:])), "big"))

    def viadd(self, _: list[str], result: str, a: str, b: str) -> None:
        self.write(result, self.read(a) + self.read(b))

    def split(
        self, modifiers: list[str], operands: tuple[str, ...]
    ) -> tuple[list[str], list[str], int]:
        """The carries out, the numbers, and the carry in."""
        first = next(i for i, operand in enumerate(operands) if not PREDICATE.fullmatch(operand))
        numbers = [operand for operand in operands if not PREDICATE.fullmatch(operand)]
        carries = operands[first + len(numbers) :] if "X" in modifiers else ()
        return list(operands[:first]), numbers, sum(map(self.read, carries))

    def finish_sum(self, result: str, carries: list[str], total: int) -> None:
        self.write(result, total)
        for i, carry in enumerate(carries):
            self.write(carry, total // WORD > i)

    def iadd3(self, modifiers: list[str], result: str, *operands: str) -> None:
        carries, terms, carry = self.split(modifiers, operands)
        self.finish_sum(result, carries, sum(map(self.addend, terms)) + carry)

    def imad(self, modifiers: list[str], result: str, *operands: str) -> None:
        carries, (a, b, c), carry = self.split(modifiers, operands)
        extend = int if "U32" in modifiers else signed
        product = extend(self.read(a)) * extend(self.read(b))
        if "WIDE" not in modifiers and "HI" not in modifiers:
            self.write(result, product + self.read(c) + carry)
            return
        total = product % WORD**2 + self.read(c, 2) + carry
        self.write(result, *((total, 2) if "WIDE" in modifiers else (total >> 32, 1)))
        for name in carries:
            self.write(name, total >> 64)

    def lea(self, modifiers: list[str], result: str, *operands: str) -> None:
        carries, (low, base, *high, shift), carry = self.split(modifiers, operands)
        value = self.read(high[0]) * WORD + self.read(low) if high else signed(self.read(low))
        shifted = value << self.read(shift) >> (32 if "HI" in modifiers else 0)
        self.finish_sum(result, carries, shifted % WORD + self.addend(base) + carry)

    def isetp(self, modifiers: list[str], result: str, _: str, a: str, b: str, *flags: str) -> None:
        extend = int if "U32" in modifiers else signed
        left, right = extend(self.read(a)), extend(self.read(b))
        # The upper halves of a long comparison leave a tie to the lower ones.
        is_tied = "EX" in modifiers and left == right
        holds = self.read(flags[1]) if is_tied else COMPARISONS[modifiers[0]](left, right)
        join = next(JOINS[word] for word in modifiers if word in JOINS)
        self.write(result, join(holds, self.read(flags[0])))

    def lop3(self, _: list[str], *operands: str) -> None:
        *flag, result, a, b, c, table = operands[:-1]
        value = by_truth_table(*map(self.read, (table, a, b, c))) % WORD
        self.write(result, value)
        for name in flag:
            self.write(name, value != 0)

    def plop3(
        self, _: list[str], result: str, __: str, a: str, b: str, c: str, *tables: str
    ) -> None:
        self.write(result, by_truth_table(*map(self.read, (tables[0], a, b, c))) & 1)

    def shf(self, modifiers: list[str], result: str, low: str, by: str, high: str) -> None:
        value = self.read(high) * WORD + self.read(low)
        value = signed(value, 64) if {"S32", "S64"} & set(modifiers) else value
        count = min(self.read(by), 64 if {"U64", "S64"} & set(modifiers) else 32)
        value = value << count if "L" in modifiers else value >> count
        self.write(result, value >> (32 if "HI" in modifiers else 0))

    def sel(self, _: list[str], result: str, a: str, b: str, condition: str) -> None:
        self.write(result, self.read(a if self.read(condition) else b))

    def vimnmx(self, modifiers: list[str], result: str, *operands: str) -> None:
        *terms, other, wants_least = map(self.read, operands)
        extend = int if "U32" in modifiers else signed
        self.write(result, (min if wants_least else max)(extend(sum(terms) % WORD), extend(other)))

    viaddmnmx = vimnmx

    def prmt(self, _: list[str], result: str, low: str, selector: str, high: str) -> None:
        source, picks, value = self.read(high) * WORD + self.read(low), self.read(selector), 0
        for i in range(4):
            byte = source >> 8 * (picks >> 4 * i & 7) & 255
            value |= (byte // 128 * 255 if picks >> 4 * i & 8 else byte) << 8 * i
        self.write(result, value)

    def p2r(self, _: list[str], result: str, __: str, rest: str, mask: str) -> None:
        bits = [i for i in range(7) if self.read(mask) >> i & 1]
        flags = sum(self.read(f"P{i}") << i for i in bits)
        self.write(result, self.read(rest) & ~self.read(mask) | flags)

    def is_enabled(self, predicate: str) -> bool | None:
        try:
            return bool(self.read(predicate))
        except Unknown:
            return None


def results_of(instruction: Instruction) -> list[str]:
    if instruction.name in WITHOUT_RESULT:
        return []
    name, (first, *rest) = instruction.name, instruction.operands
    is_long = name[0] == "D" or bool({"WIDE", "F64", "S64"} & set(instruction.modifiers[:1]))
    words = (instruction.access_bytes() + 3) // 4 if "LD" in name else 2 if is_long else 1
    if PREDICATE.fullmatch(first):
        return [first, *(rest[:1] if "SETP" not in name else [])]
    return registers_from(first, words) + [flag for flag in rest[:1] if PREDICATE.fullmatch(flag)]


def trace(code: dict[int, Instruction], thread: Thread) -> Trace:
    result = Trace()
    awaited: list[list[str]] = []  # For each load that is under way, its registers.
    address = 0
    while result.instructions < 10**6:
        instruction = code[address]
        name, operands = instruction.name, instruction.operands
        address += 16
        result.instructions += 1
        is_enabled = thread.is_enabled(instruction.guard)
        if name in ("BRA", "EXIT"):
            flags = [thread.is_enabled(flag) for flag in operands if PREDICATE.fullmatch(flag)]
            if is_enabled and all(flags):
                if name == "EXIT":
                    return result
                address = int(operands[-1], 16)
            continue
        if is_enabled is False:
            continue
        if is_enabled is None and name in ("LDG", "STG"):
            raise Unknown(f"cannot tell whether the access at {address - 16:#x} is made")
        result.names.add(".".join([name, *instruction.modifiers]))
        used = set(REGISTER.findall(" ".join(operands[0 if name == "STG" else 1 :])))
        if any(used.intersection(registers) for registers in awaited):
            awaited.clear()
        if name == "LDG":
            result.loads.append(instruction.access_bytes())
            awaited.append(results_of(instruction))
            result.loads_in_flight = max(result.loads_in_flight, len(awaited))
        if name == "STG":
            result.stores.append(instruction.access_bytes())
        if name == "BRX":
            register, offset = operands[0].split()
            address += signed(thread.read(register)) + int(offset, 16)
        elif is_enabled:
            thread.execute(instruction)
        else:
            for register in results_of(instruction):
                thread.known.pop(register, None)
    raise Unknown("the thread does not end")
