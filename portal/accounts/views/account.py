"""Signing in, and a person's own password and tokens."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from portal.accounts import forms
from portal.accounts.access import SignedInRequest
from portal.accounts.tokens import create_token
from portal.accounts.trail import record


class SignIn(LoginView):
    form_class = forms.SignInForm
    template_name = "accounts/sign_in.html"

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "throttled"):
            response.status_code = 429
        return response


class ChoosePassword(PasswordResetConfirmView):
    form_class = forms.NewPasswordForm
    template_name = "accounts/choose_password.html"
    post_reset_login = True
    success_url = reverse_lazy("accounts:home")


@never_cache
def account(request: SignedInRequest) -> HttpResponse:
    user, sent, secret = request.user, request.POST.get("form"), ""
    password = forms.ChangePasswordForm(user, request.POST if sent == "password" else None)
    token = forms.TokenForm(request.POST if sent == "token" else None)
    if password.is_valid():
        update_session_auth_hash(request, password.save())
        record(None, user, "changed their password")
        messages.success(request, "Your password is changed.")
        return redirect("accounts:account")
    if token.is_valid():
        secret = create_token(user, token.cleaned_data["name"])
        record(None, user, "created the token", token.cleaned_data["name"])
        token = forms.TokenForm()
    context = {"password_form": password, "token_form": token, "secret": secret}
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=pk)
    record(None, request.user, "revoked the token", token)
    token.delete()
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("accounts:account")
