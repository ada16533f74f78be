"""A wrong module constant. It would be the mistake of any other class in this module too."""

from tests.faults.flight4d import engine
from tests.faults.flight4d.bank import breaks

FEATURE_NAMES = sorted(engine.FEATURE_NAMES)


@breaks("surface.module-constants")
class NamesOutOfOrder(engine.Flight4D):
    pass
