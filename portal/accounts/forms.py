from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth.validators import UnicodeUsernameValidator

from portal.accounts import throttle
from portal.accounts.models import Project, Role


class SignInForm(auth.AuthenticationForm):
    error_messages = {
        **auth.AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong.",
    }

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        who = self.cleaned_data["username"], self.request.META.get("REMOTE_ADDR", "")[:64]
        if not throttle.admit(*who):
            raise forms.ValidationError(
                f"Too many attempts. Try again in {throttle.MINUTES} minutes.", code="throttled"
            )
        cleaned = super().clean()
        throttle.forgive(*who)
        return cleaned


class NewPasswordForm(auth.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["new_password2"].label = "The same again"
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(NewPasswordForm, auth.PasswordChangeForm):
    old_password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


class ProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "description"]
        help_texts = {"description": "Optional: one line on what the project is for."}


class MemberForm(forms.Form):
    username = auth.UsernameField(
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text="A new name creates an account, with a link for choosing its password.",
    )
    role = forms.ChoiceField(choices=Role.choices, initial=Role.READER)


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=100)
