"""The calls of the `numeric` families: functions, statistics and products beyond the core."""

import math
import string

from arguments import Arguments
from templates import each, lines

POINTWISE = [
    *each(
        "acos asin atan sinh cosh asinh acosh atanh erfc exp2 log2 log10 logit frac nan_to_num sgn "
        "deg2rad rad2deg sinc lgamma",
        "{x}.OP{||_}()\ntorch.OP({x}, out={out})",
    ),
    *each("signbit isposinf isneginf", "{x}.OP()\ntorch.OP({x}, out={out_of_bools})"),
    *each(
        "atan2 hypot gcd lcm heaviside ldexp nextafter",
        "{x}.OP{||_}({y})\ntorch.OP({x}, {y}, out={out})",
    ),
    *each("fmax fmin logaddexp logaddexp2", "{x}.OP({y})\ntorch.OP({x}, {y}, out={out})"),
    *each("copysign xlogy float_power", "{x}.OP{||_}({other})\ntorch.OP({x}, {other}, out={out})"),
    *lines("""
torch.{xlogy|float_power}({number}, {x})
{x}.{positive|fix|arccos|arcsinh_}()
{x}.frexp()
torch.frexp({x}, out=({out}, {exponents}))
{x}.logit{|_}({0.1|0.25|0.75|0|-1|None})
{x}.nan_to_num{|_}({number}, {posinf|neginf}={number})
"""),
]

REDUCTIONS = [
    *each("nansum nanmean median nanmedian", "{x}.OP()\ntorch.OP({x}, {dim}, keepdim={flag})"),
    *each("nansum nanmean logsumexp", "{x}.OP({dims}, {flag})\ntorch.OP({x}, {dim}, out={out})"),
    *each("nansum nanmean cumprod", "{x}.OP({dim}, dtype={dtype})"),
    *each("cumprod logcumsumexp", "{x}.OP({dim})\ntorch.OP({x}, {dim}, out={out})"),
    *each("cummax cummin median", "{x}.OP({dim})\ntorch.OP({x}, {dim}, out=({out}, {positions}))"),
    *each(
        "std_mean var_mean",
        """
torch.OP({x}{|, True|, unbiased=False|, correction=0})
torch.OP({x}, {dim}, {flag}, {flag})
torch.OP({x}, {dims}, correction={0|1|2|0.5|None}, keepdim={flag})
""",
    ),
    *each(
        "trapezoid cumulative_trapezoid",
        "torch.OP({x}, dx={number}, dim={dim})\ntorch.OP({x}, {abscissas}, dim={dim})",
    ),
    *lines("""
{x}.cumprod_({dim})
{x}.kthvalue({place}, {dim}, {flag})
torch.kthvalue({x}, {place}, {dim}, out=({out}, {positions}))
{x}.aminmax({|keepdim=True})
{x}.aminmax(dim={dim}, keepdim={flag})
torch.aminmax({x}, dim={dim}, out=({out}, {out}))
{x}.renorm{|_}({1|2|3|0.5|0|torch.inf}, {dim}, {0|1.5|2.5|50|-1})
torch.renorm({x}, 2, {dim}, 2.5, out={out})
{x}.{cov|corrcoef}()
{x}.cov(correction={0|1|2|5}, fweights={frequencies}, aweights={importances})
{x}.msort()
torch.msort({x}, out={out})
{x}.diff({0|1|1|2|5|-1}, {dim})
{x}.diff({0|1|2}, {dim}, {prepend|append}={edge})
torch.diff({x}, {1|2}, {dim}, out={out})
{x}.dist({y}{|, 0|, 1|, 3|, 0.5|, -1|, torch.inf})
"""),
]

PRODUCTS = [
    *each(
        "addmv addr baddbmm addbmm",
        """
{OP_input}.OP{|_}({x}, {OP_factor})
{OP_input}.OP{|_}({x}, {OP_factor}, beta={number}, alpha={number})
torch.OP({OP_input}, {x}, {OP_factor}, out={out})
""",
    ),
    *each("inner vdot", "{x}.OP({rows})\ntorch.OP({x}, {rows}, out={out})"),
    *lines("""
torch.einsum({equation_and_operands})
torch.einsum({equation_and_operands})
torch.einsum({equation_and_operands})
torch.einsum({equation_and_operands})
torch.tensordot({x}, {partner_and_dims})
torch.tensordot({x}, {partner_and_dims})
torch.tensordot({x}, {partner_and_dims}, out={out})
{x}.kron({unrelated})
torch.kron({x}, {unrelated}, out={out})
{x}.cross({y}{|, dim=-1|, dim=0})
torch.cross({x}, {twin}, -1, out={out})
"""),
]

RANDOM = lines("""
torch.normal({x}{|, 0.5|, 0|, -1})
torch.normal({number}, {x}.abs())
torch.normal({x}, {y}.abs())
torch.normal({x}, {2|torch.ones(1)}, out={out})
torch.normal({number}, 2, {shape}, dtype=torch.{float16|float32|float64|int64})
torch.normal(1, 2, {x}.shape, out={x})
{x}.abs().multinomial({count}, {flag})
{x}.multinomial({count}, {flag})
torch.multinomial({x}.abs(), {count}, {flag}, out={positions})
torch.rand({2, |}{5|300}).multinomial({1|5}, {flag})
""")

CALLS = POINTWISE + REDUCTIONS + PRODUCTS
RANKS = {"addmv": 2, "addr": 1, "addbmm": 3, "vdot": 1, "multinomial": 2, "cov": 2}


def shape_for(template, source):
    """Mostly one that the operation takes."""
    ranks = [rank for name, rank in RANKS.items() if name in template]
    shape = source.shape(ranks[0] if ranks and source.chance(0.95) else None)
    return [*shape[:-1], 3] if "cross" in template and source.chance(0.9) else shape


class NumericArguments(Arguments):
    def resized(self, length):
        return [length if d == self.d else n for d, n in enumerate(self.sizes)]

    def out_of_bools(self):
        return self.new(self.rng.choice([self.sizes, [0]]), None if self.slip() else "bool")

    def exponents(self):
        return self.new(self.rng.choice([self.sizes, [0]]), None if self.slip() else "int32")

    def frequencies(self):
        return self.indices(self.sizes[-1:], 4) if self.flag() else None

    def importances(self):
        return f"{self.like(self.sizes[-1:], 0.9)}.abs()" if self.flag() else None

    def place(self):
        return self.rng.randint(1 - self.slip(), max(self.length, 1) + self.slip())

    def edge(self):
        return self.like(self.resized(self.rng.randint(0, 2)), 0.8)

    def abscissas(self):
        return self.like(self.rng.choice([[self.length], self.sizes]))

    def rows(self):
        return self.like(self.source.shape(self.rng.choice([0, 0, 1, 2])) + self.sizes[-1:], 0.95)

    def addmv_factor(self):
        return self.like(self.sizes[-1:], 0.95)

    def addmv_input(self):
        return self.like(self.narrowed(self.sizes[:1]), 0.95)

    def addr_factor(self):
        return self.like([3], 0.8)

    def addr_input(self):
        return self.addend()

    def baddbmm_factor(self):
        return self.like([*self.sizes[:1], *self.sizes[-1:], 3], 0.95)

    def baddbmm_input(self):
        return self.like(self.narrowed([*self.sizes[:2], 3]), 0.95)

    def addbmm_factor(self):
        return self.baddbmm_factor()

    def addbmm_input(self):
        return self.like(self.narrowed([*self.sizes[1:2], 3]), 0.95)

    def partner_and_dims(self):
        count = self.rng.randint(0, self.rank)
        free = self.source.shape(self.rng.randint(0, 2))
        if self.source.chance(0.4):
            return f"{self.like(self.sizes[self.rank - count :] + free, 0.95)}, {count}"
        own = self.rng.sample(range(self.rank), count)
        paired = [1 if self.source.chance(0.1) else self.sizes[d] for d in own]
        theirs = list(range(len(free), len(free) + count))
        return f"{self.like(free + paired, 0.95)}, ({[self.spelt(d) for d in own]}, {theirs})"

    def equation_and_operands(self):
        """A dot in a term stands for the ellipsis."""
        rng = self.rng
        letters = rng.sample(string.ascii_letters[22:32], self.rank + 2)
        sizes = dict(zip(letters, self.sizes + self.source.shape(2), strict=True))
        first = [
            rng.choice([c for c in letters if sizes[c] == sizes[own]])
            if self.source.chance(0.15)
            else own
            for own in letters[: self.rank]
        ]
        dotted = self.sizes[: rng.randint(0, self.rank)] if self.source.chance(0.3) else None
        terms = [first if dotted is None else [".", *first[len(dotted) :]]]
        operands = [self.name]
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            term = rng.sample(letters, rng.randint(0, min(len(letters), 3)))
            shape = [1 if self.source.chance(0.1) else sizes[c] for c in term]
            if dotted is not None and self.flag() and math.prod(dotted) < 10:
                term, shape = [*term, "."], shape + self.narrowed(dotted)
            terms.append(term)
            operands.append(self.like(shape, 0.95))
        used = sorted({c for term in terms for c in term})
        result = rng.sample(used, rng.randint(0, len(used)))
        result += rng.choice(["q", "1", ".", *used]) if self.slip() else ""
        equation = ",".join(map("".join, terms))
        equation += "->" + "".join(result) if self.source.chance(0.75) else ""
        listed = ", ".join(operands)
        return f"'{equation.replace('.', '...')}', {f'[{listed}]' if self.slip() else listed}"
