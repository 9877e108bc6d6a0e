FROM python:3.11-slim-bookworm AS build

RUN python -m venv /opt/tellwhy
WORKDIR /source
COPY . .
RUN /opt/tellwhy/bin/pip install --no-cache-dir --constraint constraints.txt .


FROM python:3.11-slim-bookworm

COPY --from=build /opt/tellwhy /opt/tellwhy
RUN useradd --uid 10001 --create-home tellwhy \
    && install --directory --owner tellwhy /data /var/cache/tellwhy
ENV PATH=/opt/tellwhy/bin:$PATH \
    TELLWHY_CACHE_DIR=/var/cache/tellwhy
USER 10001
WORKDIR /data

# On another kind of processor, a container compiles them again as it starts.
RUN python -c "from tellwhy.command import add_service_to_path; add_service_to_path(); \
from app.runtime.compiling import compile_kernels; compile_kernels()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tellwhy"]
CMD ["serve", "--host", "0.0.0.0"]
