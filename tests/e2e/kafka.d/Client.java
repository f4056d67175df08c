import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * Kafka's own clients, for a script to drive. A request is a line of words, and its answer is some
 * lines and then a full stop. Keys and values are in hexadecimal, with a dash for none.
 */
public class Client {
    static final HexFormat HEX = HexFormat.of();

    final String servers;
    final Admin admin;
    final KafkaConsumer<byte[], byte[]> consumer;
    final Map<String, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
    final BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    final StringBuilder out = new StringBuilder();

    Client(String servers) {
        this.servers = servers;
        admin = Admin.create(settings());
        var own = settings("isolation.level", "read_committed", "fetch.max.wait.ms", "20");
        consumer = new KafkaConsumer<>(own, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    Map<String, Object> settings(String... pairs) {
        var all = new HashMap<String, Object>(Map.of("bootstrap.servers", servers));
        for (int at = 0; at < pairs.length; at += 2) all.put(pairs[at], pairs[at + 1]);
        return all;
    }

    /** `kind` is a codec, or `transactional`. */
    KafkaProducer<byte[], byte[]> producer(String kind) {
        return producers.computeIfAbsent(kind, it -> {
            boolean transacts = it.equals("transactional");
            var own = settings(transacts ? "transactional.id" : "compression.type", it);
            var made = new KafkaProducer<>(own, new ByteArraySerializer(), new ByteArraySerializer());
            if (transacts) made.initTransactions();
            return made;
        });
    }

    static byte[] bytes(String word) {
        return word.equals("-") ? null : HEX.parseHex(word);
    }

    static String word(byte[] bytes) {
        return bytes == null ? "-" : HEX.formatHex(bytes);
    }

    void send(String topic, String kind, int count) throws Exception {
        var sent = new ArrayList<Future<RecordMetadata>>();
        for (int n = 0; n < count; n++) {
            var w = in.readLine().split(" ", -1);
            Long time = w[1].equals("-") ? null : Long.valueOf(w[1]);
            var record = new ProducerRecord<>(topic, Integer.valueOf(w[0]), time, bytes(w[2]), bytes(w[3]));
            sent.add(producer(kind).send(record));
        }
        for (var one : sent) one.get();
    }

    void read(String topic) throws Exception {
        if (!admin.listTopics().names().get().contains(topic)) return;
        var all = consumer.partitionsFor(topic).stream().map(it -> new TopicPartition(topic, it.partition())).toList();
        consumer.assign(all);
        consumer.seekToBeginning(all);
        var ends = consumer.endOffsets(all);
        while (all.stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
            for (var it : consumer.poll(Duration.ofMillis(50))) {
                out.append(it.partition() + " " + it.timestamp() + " " + word(it.key()) + " " + word(it.value()) + "\n");
            }
        }
        consumer.unsubscribe();
    }

    void answer(String[] w) throws Exception {
        switch (w[0]) {
            case "create" -> admin.createTopics(List.of(new NewTopic(w[1], Integer.parseInt(w[2]), (short) 1))).all().get();
            case "grow" -> {
                admin.createPartitions(Map.of(w[1], NewPartitions.increaseTo(Integer.parseInt(w[2])))).all().get();
            }
            case "expire" -> {
                var before = RecordsToDelete.beforeOffset(Long.parseLong(w[2]));
                admin.deleteRecords(Map.of(new TopicPartition(w[1], 0), before)).all().get();
            }
            case "committed" -> admin.listConsumerGroupOffsets(w[1]).partitionsToOffsetAndMetadata().get()
                    .forEach((partition, place) -> out.append(partition.partition() + " " + place.offset() + "\n"));
            case "send" -> send(w[1], w[2], Integer.parseInt(w[3]));
            case "read" -> read(w[1]);
            case "begin" -> producer("transactional").beginTransaction();
            case "commit" -> producer("transactional").commitTransaction();
            case "abort" -> producer("transactional").abortTransaction();
            default -> throw new IllegalArgumentException(w[0]);
        }
    }

    public static void main(String[] arguments) {
        try {
            var client = new Client(arguments[0]);
            for (String line; (line = client.in.readLine()) != null; client.out.setLength(0)) {
                client.answer(line.split(" "));
                System.out.println(client.out + ".");
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        System.exit(0);
    }
}
