"""The fault that cannot be imported. `bank.py` names its rule."""

import gymnasion


class MissingImport(gymnasion.Env):
    pass
