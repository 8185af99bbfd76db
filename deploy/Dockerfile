# From the repository's root: docker build -f deploy/Dockerfile -t teamlore .
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/teamlore \
    && uv pip install --python /opt/teamlore/bin/python --compile-bytecode \
        --constraint /source/constraints.txt /source

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home teamlore \
    && install -d -o teamlore -g teamlore -m 700 /data /home/teamlore/.cache
COPY --from=build /opt/teamlore /opt/teamlore
ENV PATH=/opt/teamlore/bin:$PATH TEAMLORE_DATA_DIR=/data MALLOC_ARENA_MAX=2
USER teamlore
# The cache holds the models, and Postgres's programs once they are needed.
VOLUME ["/data", "/home/teamlore/.cache"]
EXPOSE 8000
ENTRYPOINT ["teamlore"]
# Alone, the image runs everything. The compose file runs one process in each container.
CMD ["serve", "--host", "0.0.0.0", "--verbose"]
