import time

from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from sesame import views as sesame_views

# For this long a sign-in link stands in for a forgotten password.
RESET_SECONDS = 15 * 60
_LINK_OPENED_AT = "link_opened_at"


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("The username or the password is wrong."),
    }


class SignIn(auth_views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm


@method_decorator(never_cache, "dispatch")
class SignInByLink(sesame_views.LoginView):  # type: ignore[misc]
    # A link checker's HEAD must not use it up.
    http_method_names = ["get"]

    def login_success(self) -> HttpResponse:
        self.request.session[_LINK_OPENED_AT] = time.time()
        response: HttpResponse = super().login_success()
        return response

    def login_failed(self) -> HttpResponse:
        return render(self.request, "accounts/spent_link.html", status=403)


def came_by_link(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get(_LINK_OPENED_AT, 0) < RESET_SECONDS)


def forget_link(request: HttpRequest) -> None:
    request.session.pop(_LINK_OPENED_AT, None)
