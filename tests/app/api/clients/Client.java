import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;

/** Uploads a file, trains on it and predicts, with Java's own client at its defaults. */
public class Client {
    static final HttpClient HTTP = HttpClient.newHttpClient();

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0], file = arguments[1], job = arguments[2], question = arguments[3];
        // A stream has no length, so it is sent in chunks.
        var stream = Files.newInputStream(Path.of(file));
        String dataset = post(url + "/v1/datasets", "text/csv", BodyPublishers.ofInputStream(() -> stream));
        String id = dataset.split("\"id\":\"")[1].split("\"")[0];
        post(url + "/v1/knn/jobs?wait=300", "application/json", BodyPublishers.ofString(job.replace("DATASET", id)));
        System.out.println(post(url + "/v1/models/java/predict", "application/json", BodyPublishers.ofString(question)));
    }

    static String post(String url, String type, BodyPublisher body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url)).header("Content-Type", type).POST(body);
        var response = HTTP.send(request.build(), BodyHandlers.ofString());
        if (response.statusCode() >= 300) throw new IllegalStateException(response.body());
        return response.body();
    }
}
