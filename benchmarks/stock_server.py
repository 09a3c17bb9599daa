"""The latency baseline: python-osc's own blocking server, answering with a fixed label."""

from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer

if __name__ == "__main__":
    dispatcher = Dispatcher()
    dispatcher.map("/net/predictpoint", lambda address, *_: (address, "center"))
    server = BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher)
    print(server.server_address[1], flush=True)
    server.serve_forever()
