"""Runs a server of the standard library for a test. Needs no other package."""

import threading


class Serving:
    """Serves on a thread for the length of a `with` block."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
