from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import User

TOKEN = "5f1c0a9be27d4836"


def scrape(server, token=TOKEN):
    return User(server, "prometheus", token).http.get("/metrics")


def samples(server):
    families = text_string_to_metric_families(scrape(server).raise_for_status().text)
    return {
        " ".join(
            [sample.name, *(value for label, value in sample.labels.items() if label != "pid")]
        ): sample.value
        for family in families
        for sample in family.samples
    }
