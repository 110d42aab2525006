from django.http import HttpRequest, HttpResponseBase
from django.http.request import split_domain_port
from django.utils.deprecation import MiddlewareMixin

_TRUSTED_OVER_HTTP = ("localhost", "127.0.0.1", "[::1]")


class OpenerPolicyMiddleware(MiddlewareMixin):
    """Over plain HTTP under a LAN name, browsers ignore this header and log an error on every page."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        host, _ = split_domain_port(request.META.get("HTTP_HOST", ""))
        if not request.is_secure() and host not in _TRUSTED_OVER_HTTP:
            del response["Cross-Origin-Opener-Policy"]
        return response
