"""Stops a run part-way, as a kill would."""


class Killed(BaseException):
    pass


def die_at(patch, last_write, writers, free_paths=()):
    """After that many calls of the (owner, name) pairs, no more are made. A call for a free path is not counted."""
    writes = []

    def counted(function):
        def wrapper(*args, **kwargs):
            if not any(part in str(args[1:2]) for part in free_paths):
                writes.append(function)
            if len(writes) > last_write:
                raise Killed
            return function(*args, **kwargs)

        return wrapper

    for owner, name in writers:
        patch.setattr(owner, name, counted(getattr(owner, name)))
    return writes
