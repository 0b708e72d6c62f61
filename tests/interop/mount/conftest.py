from mounts import mount

__all__ = ["mount"]
