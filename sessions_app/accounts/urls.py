from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from sesame.views import LoginView as LinkLoginView

urlpatterns = [
    path("login/", LoginView.as_view(template_name="admin/login.html"), name="login"),
    path("login/link/", LinkLoginView.as_view(), name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
