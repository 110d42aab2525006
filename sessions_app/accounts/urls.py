from django.contrib.auth.views import LogoutView
from django.urls import path

from sessions_app.accounts import api
from sessions_app.accounts.pages import account, signing_in, workspace

urlpatterns = [
    path("api/me/", api.Me.as_view()),
    path("api/workspaces/", api.Workspaces.as_view()),
    path("api/workspaces/<str:workspace_id>/", api.OneWorkspace.as_view()),
    path("api/workspaces/<str:workspace_id>/members/", api.Members.as_view()),
    path("api/workspaces/<str:workspace_id>/members/<str:username>/", api.OneMember.as_view()),
    path("api/tokens/", api.Tokens.as_view()),
    path("api/tokens/<int:token_id>/", api.OneToken.as_view()),
    path("login/", signing_in.SignIn.as_view(), name="login"),
    path("login/link/", signing_in.SignInByLink.as_view(), name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("settings/", account.AccountPage.as_view(), name="settings"),
    path("settings/tokens/", account.TokensPage.as_view(), name="settings-tokens"),
    path("settings/workspaces/", workspace.WorkspacesPage.as_view(), name="settings-workspaces"),
    path(
        "settings/workspaces/<slug:workspace_id>/",
        workspace.WorkspacePage.as_view(),
        name="settings-workspace",
    ),
]
