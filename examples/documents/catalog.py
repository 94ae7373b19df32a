"""A product catalog through astrapy: usage: catalog.py [URL]"""

import sys
from collections.abc import Iterable
from typing import Any

from astrapy import DataAPIClient

PRODUCTS = [
    ("Trail shoes", 90, ["outdoors"], "Light shoes for running on rough ground", [0.9, 0.1, 0.1]),
    ("Rain jacket", 120, ["outdoors"], "Keeps you dry on long walks", [0.2, 0.9, 0.1]),
    ("Head torch", 25, ["outdoors", "light"], "Bright for six hours", [0.3, 0.3, 0.8]),
    ("Desk lamp", 40, ["home", "light"], "Warm light for reading", [0.0, 0.1, 0.9]),
]


def names(products: Iterable[dict[str, Any]]) -> str:
    return ", ".join(product["_id"] for product in products)


def main(url: str = "http://127.0.0.1:8181") -> None:
    database = DataAPIClient(environment="other").get_database(url)
    database.get_database_admin().create_keyspace("catalog", update_db_keyspace=True)
    products = database.create_collection("products", definition={"vector": {"dimension": 3}})
    products.delete_many({})
    products.insert_many(
        {"_id": name, "price": price, "tags": tags, "stock": 3, "$lexical": text, "$vector": vector}
        for name, price, tags, text, vector in PRODUCTS
    )

    cheapest = products.find({"tags": "outdoors"}, sort={"price": 1}, limit=2)
    print("Cheapest outdoors:", names(cheapest))
    print("About running:", names(products.find(sort={"$lexical": "runs"})))
    print("Nearest:", names(products.find(sort={"$vector": [0.1, 1.0, 0.0]}, limit=1)))

    # The test and the change are one transaction, so the last one is never sold twice.
    sold = products.find_one_and_update(
        {"_id": "Head torch", "stock": {"$gt": 0}}, {"$inc": {"stock": -1}}, return_document="after"
    )
    print("Left in stock:", sold["stock"] if sold else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
