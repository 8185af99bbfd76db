import django.contrib.postgres.fields
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0003_secret_hash")]

    operations = [
        migrations.AddField("token", "resource", models.TextField(blank=True, default="")),
        migrations.CreateModel(
            name="OAuthClient",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                ("redirect_uris", django.contrib.postgres.fields.ArrayField(models.TextField())),
                ("secret_hash", models.CharField(blank=True, max_length=64)),
                ("described_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("connected_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="OAuthConnection",
            fields=[
                (
                    "token",
                    models.OneToOneField(
                        "agents.token",
                        models.CASCADE,
                        primary_key=True,
                        related_name="connection",
                        serialize=False,
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        "agents.oauthclient", models.SET_NULL, null=True, related_name="connections"
                    ),
                ),
                ("client_hash", models.CharField(max_length=64)),
                ("code_hash", models.CharField(max_length=64, unique=True)),
                ("code_used", models.BooleanField(default=False)),
                ("code_challenge", models.TextField()),
                ("redirect_uri", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="RefreshToken",
            fields=[
                ("secret_hash", models.CharField(max_length=64, primary_key=True, serialize=False)),
                (
                    "connection",
                    models.ForeignKey(
                        "agents.oauthconnection", models.CASCADE, related_name="refresh_tokens"
                    ),
                ),
                ("used", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
    ]
