"""embedded_clickhouse.py LIBRARY FOLDER PORT: ClickHouse's HTTP interface, as far as the fleet's
tools use it, in front of the engine that chdb embeds. It has no users and no shards."""
import ctypes
import gzip
import http.server
import sys
from urllib.parse import parse_qsl, urlsplit

library, folder, port = sys.argv[1:]
engine = ctypes.CDLL(library)
for name, result in [("connect", ctypes.POINTER(ctypes.c_void_p)), ("query_n", ctypes.c_void_p),
                     ("result_buffer", ctypes.c_void_p), ("result_length", ctypes.c_size_t),
                     ("result_error", ctypes.c_char_p)]:
    getattr(engine, f"chdb_{name}").restype = result
connection = ctypes.c_void_p(
    engine.chdb_connect(2, (ctypes.c_char_p * 2)(b"clickhouse", f"--path={folder}".encode()))[0])


def execute(query):
    result = ctypes.c_void_p(engine.chdb_query_n(connection, query, ctypes.c_size_t(len(query)),
                                                 b"TSV", ctypes.c_size_t(3)))
    try:
        if error := engine.chdb_result_error(result):
            raise RuntimeError(error)
        return ctypes.string_at(engine.chdb_result_buffer(result),
                                engine.chdb_result_length(result))
    finally:
        engine.chdb_destroy_query_result(result)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        settings = dict(parse_qsl(urlsplit(self.path).query))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        try:
            execute(f"USE `{settings.get('database', 'default')}`".encode())
            status, reply = 200, execute(settings.get("query", "").encode() + b"\n" + body)
        except RuntimeError as error:
            status, reply = 500, error.args[0]
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(reply)


http.server.HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
