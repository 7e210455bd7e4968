"""Reading chemical notation aloud: elements, ions, simple formulas and amino acids' codes."""

import re
from collections.abc import Iterator


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.strip().split(" ", 1) for pair in pairs.split(","))


_ELEMENTS = _table(
    """H hydrogen, He helium, Li lithium, Be beryllium, B boron, C carbon, N nitrogen, O oxygen,
    F fluorine, Ne neon, Na sodium, Mg magnesium, Al aluminum, Si silicon, P phosphorus, S sulfur,
    Cl chlorine, Ar argon, K potassium, Ca calcium, Sc scandium, Ti titanium, V vanadium,
    Cr chromium, Mn manganese, Fe iron, Co cobalt, Ni nickel, Cu copper, Zn zinc, Ga gallium,
    Ge germanium, As arsenic, Se selenium, Br bromine, Kr krypton, Rb rubidium, Sr strontium,
    Y yttrium, Zr zirconium, Nb niobium, Mo molybdenum, Tc technetium, Ru ruthenium, Rh rhodium,
    Pd palladium, Ag silver, Cd cadmium, In indium, Sn tin, Sb antimony, Te tellurium, I iodine,
    Xe xenon, Cs cesium, Ba barium, La lanthanum, Ce cerium, Pr praseodymium, Nd neodymium,
    Pm promethium, Sm samarium, Eu europium, Gd gadolinium, Tb terbium, Dy dysprosium, Ho holmium,
    Er erbium, Tm thulium, Yb ytterbium, Lu lutetium, Hf hafnium, Ta tantalum, W tungsten,
    Re rhenium, Os osmium, Ir iridium, Pt platinum, Au gold, Hg mercury, Tl thallium, Pb lead,
    Bi bismuth, Po polonium, At astatine, Rn radon, Fr francium, Ra radium, Ac actinium,
    Th thorium, Pa protactinium, U uranium, Np neptunium, Pu plutonium, Am americium"""
)
_CATIONS = _ELEMENTS | {"NH4": "ammonium"}
_ANIONS = _table(
    """F fluoride, Cl chloride, Br bromide, I iodide, O oxide, S sulfide, Se selenide, N nitride,
    H hydride, OH hydroxide, CN cyanide, SCN thiocyanate, N3 azide, NO2 nitrite, NO3 nitrate,
    SO3 sulfite, SO4 sulfate, S2O3 thiosulfate, CO3 carbonate, HCO3 bicarbonate, PO4 phosphate,
    HPO4 phosphate, H2PO4 phosphate, ClO hypochlorite, OCl hypochlorite, ClO3 chlorate,
    ClO4 perchlorate, MnO4 permanganate, CrO4 chromate, Cr2O7 dichromate, VO4 vanadate,
    AsO2 arsenite, BH4 borohydride, OAc acetate"""
)
# Those whose names cannot be read off their parts.
_TRIVIAL = _table(
    """H2O water, H2O2 hydrogen peroxide, O3 ozone, NH3 ammonia, CH4 methane, NO nitric oxide,
    N2O nitrous oxide, HCl hydrochloric acid, H2SO4 sulfuric acid, HNO3 nitric acid,
    H3PO4 phosphoric acid, H+ proton, O2- superoxide, Ala alanine, Arg arginine, Asn asparagine,
    Asp aspartic acid, Cys cysteine, Gln glutamine, Glu glutamic acid, Gly glycine, His histidine,
    Ile isoleucine, Leu leucine, Lys lysine, Met methionine, Phe phenylalanine, Pro proline,
    Ser serine, Thr threonine, Trp tryptophan, Tyr tyrosine, Val valine"""
)
_COUNTS = {"": "mono", "2": "di", "3": "tri", "4": "tetra", "5": "penta", "6": "hexa"}
_CHARGE = re.compile(r"\d?[+-]+$|(?<=[a-z])(?:I{1,3}|IV|VI?)$")
_ISOTOPE = re.compile(r"(\d{1,3}m?)([A-Z][a-z]?)")
_COUNTER_ION = re.compile(
    r"^(?:di)?(?:sodium|potassium|calcium) (?=\w+ate$)"
    r"| (?:(?:di)?(?:hydrochloride|sodium)|hcl|hydrobromide|potassium|maleate|mesylate|tartrate)$"
)
_ANION = re.compile(r"(?<=\w{3})ates?$")
_LONGEST = 16


def chemical_names(notation: str) -> Iterator[str]:
    """What a symbol, an ion or a formula may be called. Case counts: `Co` is not `CO`."""
    if len(notation) > _LONGEST:
        return
    written = re.sub(r"[\s()\[\]^•·]", "", notation).translate({0x2212: "-", 0x2013: "-"})
    formula = _CHARGE.sub("", written)
    if name := _TRIVIAL.get(written) or _TRIVIAL.get(formula):
        yield name
    elif isotope := _ISOTOPE.fullmatch(formula):
        if element := _ELEMENTS.get(isotope[2]):
            yield from (f"{element} {isotope[1]}", element)
    elif written.endswith("-") and (name := _ANIONS.get(written[:-1]) or _ANIONS.get(formula)):
        yield from (f"{name}s", name)
    elif name := _CATIONS.get(formula) or _ELEMENTS.get(formula.removesuffix("2")):
        yield name
    else:
        yield from _compound(formula)


def parent_compounds(name: str) -> Iterator[str]:
    """A salt is filed under its drug, and an anion under its acid: valproic acid for valproate."""
    parent = _COUNTER_ION.sub("", name.lower())
    if parent != name.lower():
        yield parent
    if _ANION.search(parent):
        yield _ANION.sub("ic acid", parent)


def _compound(formula: str) -> Iterator[str]:
    for cut in range(1, 4):
        cation, rest = _CATIONS.get(formula[:cut]), formula[cut:].lstrip("23")
        for anion, count in ((rest, ""), (rest[:-1], rest[-1:])):
            if cation and anion in _ANIONS and count in _COUNTS:
                yield f"{cation} {_COUNTS[count]}{_ANIONS[anion]}".replace("oox", "ox")
                yield f"{cation} {_ANIONS[anion]}"
                return
