"""Languages whose checks must be configured. Ralph knows only where their tools write."""

from ralph.ecosystems.base import Ecosystem


class Jvm(Ecosystem):
    manifests = ("pom.xml", "build.gradle*", "gradlew")
    outputs = ("target", "build", "out", ".gradle")


class Ruby(Ecosystem):
    manifests = ("Gemfile",)
    installed = {"bundle": ("ruby/*/gems",)}
    outputs = ("coverage",)


class Swift(Ecosystem):
    installed = {"Pods": ("Manifest.lock",)}


class Elixir(Ecosystem):
    manifests = ("mix.exs",)
    outputs = ("deps", "_build")
