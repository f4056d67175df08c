"""An Apache Kafka broker on loopback, and Kafka's own clients connected to it."""

import socket
import subprocess
import time
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).resolve().parent
JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
QUICK_START = "-XX:TieredStopAtLevel=1"
USER, PASSWORD = "ada", "difference-engine"

Message = namedtuple("Message", "value key partition timestamp", defaults=[None, 0, None])


def wait_for(condition, what, seconds=90):
    """Gives the first true answer of `condition`."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return answer


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


def quietly(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout}{done.stderr}"


class Broker:
    """`address` takes plain text, and `secure` TLS with SASL's PLAIN or SCRAM-SHA-256."""

    def __init__(self, folder, java_options=(QUICK_START,)):
        self.folder, self.process, self.client = Path(folder), None, None
        self.address, self.secure, self.controller = (f"127.0.0.1:{it}" for it in free_ports(3))
        self.certificate = self.folder / "broker.pem"
        self.settings, self.log = self.folder / "server.properties", self.folder / "broker.log"
        self.java = [*JAVA, *java_options, "-cp", self.resolve_jars()]

    def resolve_jars(self):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        listing = self.folder / "classpath"
        quietly("mvn", "-B", "-q", "-f", HERE / "pom.xml", goal, f"-Dmdep.outputFile={listing}")
        return listing.read_text()

    def __enter__(self):
        self.configure()
        scram = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
        identity = ["-t", "AAAAAAAAAAAAAAAAAHdlaQ", "--add-scram", scram]
        quietly(*self.java, "kafka.tools.StorageTool", "format", "-c", self.settings, *identity)
        try:
            self.start()
            with open(self.folder / "client.log", "w") as log:
                command = [*self.java, HERE / "Client.java", self.address]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                self.client = subprocess.Popen(command, text=True, **pipes)
            self.create("ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in filter(None, [self.client, self.process]):
            process.kill()
            process.wait()

    def configure(self):
        store = self.folder / "broker.p12"
        key = ["-keystore", store, "-storepass", PASSWORD, "-alias", "broker"]
        subject = ["-dname", "CN=test", "-ext", "san=ip:127.0.0.1"]
        quietly("keytool", "-genkeypair", "-keyalg", "EC", *key, *subject)
        quietly("keytool", "-exportcert", "-rfc", "-file", self.certificate, *key)
        template = (HERE / "server.properties").read_text()
        self.settings.write_text(template.format(**vars(self), user=USER, password=PASSWORD))

    def start(self):
        with open(self.log, "a") as log:
            command = [*self.java, "kafka.Kafka", self.settings]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(self.is_listening, "the broker to start")

    def is_listening(self):
        assert self.process.poll() is None, f"the broker has ended:\n{self.log.read_text()}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(self.address.split(":")[1]))) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, *words, lines=()):
        print(" ".join(map(str, words)), *lines, sep="\n", file=self.client.stdin, flush=True)
        answer = []
        while (line := self.client.stdout.readline()) != ".\n":
            assert line, f"{words} failed:\n{(self.folder / 'client.log').read_text()[-3000:]}"
            answer.append(line[:-1].split(" "))
        return answer

    def create(self, topic, partitions=1):
        self.ask("create", topic, partitions)

    def send(self, topic, messages, producer="none"):
        """Each is a `Message`, or only a value. `producer` is a codec, or `transactional`."""

        def spelt(part):
            return "-" if part is None else (part.encode() if isinstance(part, str) else part).hex()

        def line(it):
            it = it if isinstance(it, Message) else Message(it)
            return f"{it.partition} {it.timestamp or '-'} {spelt(it.key)} {spelt(it.value)}"

        self.ask("send", topic, producer, len(messages), lines=map(line, messages))

    def read(self, topic):
        """All its messages. A topic that does not exist has none."""

        def part(word):
            return None if word == "-" else bytes.fromhex(word)

        return [
            Message(part(value), part(key), int(partition), int(timestamp))
            for partition, timestamp, key, value in self.ask("read", topic)
        ]

    def committed(self, group):
        return {int(partition): int(offset) for partition, offset in self.ask("committed", group)}
