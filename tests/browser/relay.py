"""A proxy on loopback that can stop passing bytes on, without closing anything."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Pipe)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.target_port = target_port
        self.flowing = threading.Event()
        self.stall, self.resume = self.flowing.clear, self.flowing.set
        self.resume()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.resume()
        self.shutdown()
        super().server_close()


class _Pipe(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            other_end = {self.request: target, target: self.request}
            while True:
                for end in select.select(other_end, [], [])[0]:
                    self.server.flowing.wait()
                    if not (data := end.recv(1 << 16)):
                        return
                    other_end[end].sendall(data)
