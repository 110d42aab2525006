from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from sesame.views import LoginView as LinkLoginView

from sessions_app.accounts import api

urlpatterns = [
    path("api/me/", api.Me.as_view()),
    path("api/workspaces/", api.Workspaces.as_view()),
    path("api/workspaces/<str:workspace_id>/", api.OneWorkspace.as_view()),
    path("api/workspaces/<str:workspace_id>/members/", api.Members.as_view()),
    path("api/workspaces/<str:workspace_id>/members/<str:username>/", api.OneMember.as_view()),
    path("api/tokens/", api.Tokens.as_view()),
    path("api/tokens/<int:token_id>/", api.OneToken.as_view()),
    path("login/", LoginView.as_view(template_name="admin/login.html"), name="login"),
    path("login/link/", LinkLoginView.as_view(), name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
