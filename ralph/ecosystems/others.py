"""Languages whose checks must be configured. Ralph knows only where their tools write."""

from ralph.ecosystems.base import Ecosystem

_GRADLE = tuple(
    f"{home}/{name}"
    for home in ("~/.gradle", "$GRADLE_USER_HOME")
    for name in ("caches", "wrapper", "native", "daemon", "jdks", "notifications", "workers", ".tmp")
)


class Jvm(Ecosystem):
    manifests = ("pom.xml", "build.gradle*", "gradlew")
    outputs = ("target", "build", "out", ".gradle")
    caches = {
        "mvn": ("~/.m2/repository",),
        "mvnw": ("~/.m2/repository", "~/.m2/wrapper"),
        **dict.fromkeys(("gradle", "gradlew"), _GRADLE),
    }


class Ruby(Ecosystem):
    manifests = ("Gemfile",)
    installed = {"bundle": ("ruby/*/gems",)}
    outputs = ("coverage",)
    caches = {"bundle": ("~/.bundle/cache",)}


class Swift(Ecosystem):
    installed = {"Pods": ("Manifest.lock",)}
    caches = {"swift": ("~/.swiftpm/cache",), "xcodebuild": ("~/Library/Developer/Xcode/DerivedData",)}


class Elixir(Ecosystem):
    manifests = ("mix.exs",)
    outputs = ("deps", "_build")
    caches = {"mix": ("~/.hex/packages",)}
    cache_files = ("~/.hex/cache.ets",)


class Dotnet(Ecosystem):
    caches = {"dotnet": ("~/.nuget/packages", "~/.local/share/NuGet", "$NUGET_PACKAGES")}


class Dart(Ecosystem):
    caches = {"dart": ("~/.pub-cache", "$PUB_CACHE")}
