"""The `analyze` route around the real Presidio analyzer, whose wheel has no web server."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine

# By default the e-mail recognizer downloads a list of domain suffixes. Use the bundled one.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
spacy = SpacyNlpEngine([{"lang_code": "en", "model_name": "en_core_web_sm"}])
analyzer = AnalyzerEngine(nlp_engine=spacy)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            status, body = 200, [result.to_dict() for result in analyzer.analyze(**request)]
        except (KeyError, ValueError) as error:
            status, body = 500, {"error": str(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
