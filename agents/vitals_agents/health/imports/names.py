"""Names that exist without any project saying so."""

import sys


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The project's Python may be older or newer than ours, so both ends are added to our own list.
PYTHON_STANDARD = sys.stdlib_module_names | words("""
    aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils dummy_threading formatter imghdr imp
    lib2to3 mailcap msilib nis nntplib ossaudiodev parser pipes smtpd sndhdr spwd sre_compile sre_constants
    sre_parse sunau symbol telnetlib uu xdrlib annotationlib compression profiling test
    _typeshed _testcapi _testinternalcapi _interpreters _interpqueues _interpchannels _colorize _pyrepl _zstd
    pip setuptools pkg_resources wheel sitecustomize usercustomize
""")

# Import name, then the distributions that provide it where no spelling rule would tell.
PYTHON_PROVIDERS = {
    name: providers.split(",")
    for name, providers in (
        pair.split("=")
        for pair in words("""
    pil=pillow,pillow-simd cv2=opencv sklearn=scikit-learn skimage=scikit-image skopt=scikit-optimize
    skbuild=scikit-build bs4=beautifulsoup4 attr=attrs crypto=pycryptodome,pycrypto cryptodome=pycryptodomex
    fitz=pymupdf gi=pygobject mysqldb=mysqlclient rest_framework=djangorestframework bson=pymongo,motor
    rest_framework_simplejwt=djangorestframework-simplejwt gridfs=pymongo,motor grpc=grpcio
    grpc_tools=grpcio-tools grpc_status=grpcio-status grpc_health=grpcio-health-checking
    grpc_reflection=grpcio-reflection google=protobuf,googleapis,grpcio,firebase-admin,tensorflow
    googleapiclient=google-api-python-client apiclient=google-api-python-client mpl_toolkits=matplotlib
    pylab=matplotlib dns=dnspython py=pytest _pytest=pytest pywt=pywavelets osgeo=gdal bio=biopython
    win32api=pywin32 win32con=pywin32 win32com=pywin32 win32file=pywin32 win32gui=pywin32 win32event=pywin32
    win32process=pywin32 pywintypes=pywin32 pythoncom=pywin32 vertexai=google-cloud-aiplatform
    appkit=pyobjc foundation=pyobjc quartz=pyobjc cocoa=pyobjc z3=z3-solver ldap=python-ldap
    django_filters=django-filter allauth=django-allauth paho=paho-mqtt pwn=pwntools elftools=pyelftools
    imblearn=imbalanced-learn haiku=dm-haiku tree=dm-tree markdown_it=markdown-it-py nio=matrix-nio
    xlib=python-xlib rtree=rtree pyximport=cython mypyc=mypy blib2to3=black jaxlib=jax wx=wxpython
    snowflake=snowflake speech_recognition=speechrecognition opengl=pyopengl sockshandler=pysocks
    pydispatch=pydispatcher
    """)
    )
}

# Public parts of a framework that its users import without naming them, for when nothing is installed.
PYTHON_COMES_WITH = {
    name: others.split(",")
    for name, others in (
        pair.split("=")
        for pair in words("""
    flask=werkzeug,jinja2,click,itsdangerous,markupsafe,blinker fastapi=starlette,pydantic,anyio,uvicorn
    pydantic=pydantic-core,annotated-types,typing-extensions boto3=botocore,s3transfer,urllib3
    requests=urllib3,certifi,idna,charset-normalizer pandas=numpy,dateutil,pytz scipy=numpy
    matplotlib=numpy,pillow,cycler seaborn=matplotlib,pandas,numpy scikit-learn=numpy,scipy,joblib
    django=asgiref,sqlparse celery=kombu,billiard,vine kombu=amqp pytest=pluggy,packaging,iniconfig
    sphinx=docutils,jinja2,pygments jinja2=markupsafe httpx=httpcore,anyio,certifi,h11 typer=click,rich
    aiohttp=yarl,multidict rich=pygments,markdown-it-py transformers=tokenizers,huggingface-hub,numpy,tqdm
    langchain=langchain-core,pydantic openai=httpx,pydantic anthropic=httpx,pydantic starlette=anyio
    mcp=pydantic,anyio,httpx,starlette,uvicorn twisted=zope-interface,attrs streamlit=pandas,numpy,altair
    flask-sqlalchemy=sqlalchemy flask-migrate=alembic flask-wtf=wtforms sqlmodel=sqlalchemy,pydantic
    alembic=sqlalchemy ipython=traitlets jupyter=ipython opencv-python=numpy pyopenssl=cryptography
    gevent=greenlet eventlet=greenlet trio=sniffio,outcome anyio=sniffio
    """)
    )
}

# Tests, docs and examples lean on tools that are often installed by hand or by CI, outside any manifest.
PYTHON_TOOLS = words("""
    pytest _pytest pytest_asyncio pytest_mock hypothesis mock coverage nox tox freezegun responses faker
    trustme sphinx docutils pygments colorama tqdm requests httpx uvicorn trio sniffio anyio cryptography
    chardet orjson tenacity packaging typing_extensions IPython matplotlib
""")

NODE_BUILT_IN = words("""
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns
    domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring
    readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads
    zlib _http_agent _http_client _http_common _http_incoming _http_outgoing _http_server _tls_common
    _tls_wrap _stream_duplex _stream_passthrough _stream_readable _stream_transform _stream_writable
    bun pnpapi
""")
NODE_PREFIXED_ONLY = words("test sqlite sea quic ffi")

# Modules that a framework makes up at build time, by the start of the name of a package that brings them.
JS_VIRTUAL = {
    "@sveltejs/kit": ("$",),
    "vite": ("@vite/env", "@vite/client"),
    "nuxt": ("#", "~", "@/", "@@/", "vue", "h3", "ofetch"),
    "nitro": ("#", "~", "h3"),
    "@docusaurus/": ("@theme", "@site/", "@generated/", "@docusaurus/"),
    "vitepress": ("@theme", "@siteData", "vue"),
    "next": ("server-only", "client-only", "styled-jsx"),
    "unplugin-icons": ("~icons/",),
    "vite-plugin-pages": ("~pages", "~react-pages"),
    "unocss": ("uno.css",),
    "windicss": ("windi.css",),
    "@vue/cli": ("@/",),
    "parcel": ("~",),
    "gatsby": ("@reach/router",),
    "ember-source": ("@ember/", "@glimmer/"),
    "expo": ("@expo/",),
    "wxt": ("#imports", "~", "@/"),
    "meteor": ("meteor/",),
}

GO_STANDARD = words("""
    C archive arena bufio builtin bytes cmp compress container context crypto database debug embed encoding
    errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin reflect
    regexp runtime simd slices sort strconv strings structs sync syscall testing text time unicode unique
    unsafe uuid weak
""")
# Families that seldom grow. A name under any other is trusted, since the project's Go may be newer than this.
GO_MEMBERS = {
    "archive": words("tar zip"),
    "container": words("heap list ring hash set mapset ordered tree"),
    "database": words("sql"),
    "encoding": words("ascii85 asn1 base32 base64 binary csv gob hex json pem xml"),
    "io": words("fs ioutil"),
    "log": words("slog syslog"),
    "net": words("http mail netip rpc smtp textproto url"),
    "os": words("exec signal user"),
    "path": words("filepath"),
    "text": words("scanner tabwriter template"),
    "time": words("tzdata"),
    **dict.fromkeys(words("bufio bytes context errors fmt maps slices sort strconv strings"), words("")),
}
