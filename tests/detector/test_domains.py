from pathlib import Path

import numpy as np
from publicsuffixlist import PSLFILE, PublicSuffixList

from detector.context.domains import domain_keys, registered_domains


def test_domains_are_those_of_the_library():
    library = PublicSuffixList()
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    rules = [line.lstrip("!*.").encode("idna").decode() for line in lines if line and line[0] != "/"]
    names = [prefix + rule for rule in [*rules, "lan"] for prefix in ("", "a.", "c.b.a.")]
    expected = [(library.privatesuffix(name) or name).encode() for name in names]
    assert registered_domains(np.array(names, "S")).tolist() == expected


def test_names_under_one_domain_share_a_key():
    names = [b"a.vendor.co.uk", b"x.y.vendor.co.uk", b"vendor.co.uk", b"other.co.uk", b""]
    first, second, third, other, none = domain_keys(np.array(names, "S256"))
    assert first == second == third != other
    assert none == 0
    assert len(domain_keys(np.zeros(0, "S256"))) == 0
