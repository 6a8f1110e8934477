from functools import partial

from harness.network import free_port, http, is_listening
from harness.programs import Process


class GraphqlService(Process):
    """`waybill graphql`, once it listens."""

    def __init__(self, config, token, log):
        self.port = free_port()
        self.token = token
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/graphql"
        self.websocket_url = self.url.replace("http", "ws", 1)
        super().__init__("waybill", "graphql", "--config", config, "--listen", self.port, log=log)
        self.wait_until(partial(is_listening, self.port), "GraphQL's port")

    def post(self, query, **variables):
        body = {"query": query, "variables": variables}
        return http("POST", self.url, body, {"Authorization": f"Bearer {self.token}"})

    def data(self, query, **variables):
        answer = self.post(query, **variables).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def metrics(self):
        return http("GET", f"{self.origin}/metrics").text
