import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** A client of `weir serve`, with the standard library alone. Rows and events are JSON text. */
public class Client {
    private static final String USAGE = """
        java Client.java URL snapshot SQL
        java Client.java URL publish TABLE JSON_ROW...
        java Client.java URL subscribe SQL

        It sends the token in WEIR_TOKEN, if there is one.""";

    private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String url;
    private final String token;

    public Client(String url, String token) {
        this.url = url.replaceAll("/+$", "");
        this.token = token;
    }

    public List<String> snapshot(String sql) throws IOException, InterruptedException {
        return post("query", sql);
    }

    /** When this returns, the rows are on the server's disk. */
    public void publish(String table, List<String> rows) throws IOException, InterruptedException {
        post("tables/" + encode(table) + "/rows", String.join("\n", rows));
    }

    /** Gives the listener the name and the data of each event: the snapshot, and then every change. */
    public void subscribe(String sql, BiConsumer<String, String> listener)
            throws IOException, InterruptedException {
        try (Stream<String> lines = send(request("live?sql=" + encode(sql)))) {
            String event = "";
            for (String line : (Iterable<String>) lines::iterator) {
                String value = line.substring(line.indexOf(':') + 1).strip();
                if (line.startsWith("event:")) {
                    event = value;
                } else if (line.startsWith("data:") && event.equals("error")) {
                    throw new IOException(value);
                } else if (line.startsWith("data:")) {
                    listener.accept(event, value);
                }
            }
        }
        throw new IOException("the server closed the connection");
    }

    private List<String> post(String path, String body) throws IOException, InterruptedException {
        return send(request(path).POST(BodyPublishers.ofString(body))).toList();
    }

    private HttpRequest.Builder request(String path) {
        var request = HttpRequest.newBuilder(URI.create(url + "/api/" + path));
        return token == null ? request : request.header("Authorization", "Bearer " + token);
    }

    private Stream<String> send(HttpRequest.Builder request) throws IOException, InterruptedException {
        var response = http.send(request.build(), BodyHandlers.ofLines());
        if (response.statusCode() != 200) {
            throw new IOException(String.join("\n", response.body().toList()));
        }
        return response.body();
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    public static void main(String[] arguments) throws InterruptedException {
        if (arguments.length < 3) {
            exit(USAGE);
        }
        var client = new Client(arguments[0], System.getenv("WEIR_TOKEN"));
        try {
            switch (arguments[1]) {
                case "snapshot" -> client.snapshot(arguments[2]).forEach(System.out::println);
                case "publish" -> client.publish(arguments[2], List.of(arguments).subList(3, arguments.length));
                case "subscribe" -> client.subscribe(arguments[2], (event, data) -> System.out.println(event + " " + data));
                default -> exit(USAGE);
            }
        } catch (IOException error) {
            exit(error.toString());
        }
    }

    private static void exit(String message) {
        System.err.println(message);
        System.exit(1);
    }
}
