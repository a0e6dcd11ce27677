# From the repository's root:
#   docker build -f docker/Dockerfile -t cxrlab .
#   docker build -f docker/Dockerfile -t cxrlab:cuda --build-arg TORCH=cu130 .
# PyTorch's CUDA wheels bring their own libraries, so both images start from plain Python.
FROM python:3.11-slim-bookworm AS build
ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/cxrlab/bin:$PATH
RUN python -m venv /opt/cxrlab
WORKDIR /source
COPY requirements.txt .
RUN pip install --index-url "https://download.pytorch.org/whl/${TORCH}" \
    $(grep -E '^torch(vision)?==' requirements.txt)
COPY . .
RUN pip install --constraint requirements.txt .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home cxr && install -d -o cxr -m 700 /data
COPY --from=build /opt/cxrlab /opt/cxrlab
ENV PATH=/opt/cxrlab/bin:$PATH CXR_HOME=/data HF_HOME=/data/cache/hub PYTHONUNBUFFERED=1
USER cxr
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["cxr"]
CMD ["serve", "--host", "0.0.0.0"]
