"""The TLS settings as Python's `ssl` takes them. Making the context also checks the files."""

import ssl

from redshank_core.errors import InputError
from redshank_core.kafka.settings import KafkaSettings


def tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(f"kafka.ca_file {settings.ca_file}: {error.strerror}") from error
    if settings.certificate_file:
        try:
            context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
        except OSError as error:
            raise InputError(f"kafka.certificate_file and key_file: {error.strerror}") from error
    return context
