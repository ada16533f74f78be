def write(e, r):
    raise NotImplementedError


def read(d):
    return None
