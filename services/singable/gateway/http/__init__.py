"""The review page and its JSON API, on the gateway's HTTP port. `routes.py` lists the routes."""
