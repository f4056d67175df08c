import java.io.*;
import java.nio.charset.StandardCharsets;

/** A scalar, an aggregate and a transform for weir: java Functions.java mid|vwap|runs. */
public class Functions {
  private static String text = "";
  private static long length = 0;

  /** The numbers in a line of JSON that holds nothing else, with NaN for null. */
  static double[] numbers(String line) {
    return java.util.Arrays.stream(line.split("[\\[\\],]+"))
        .filter(word -> !word.isEmpty())
        .mapToDouble(word -> word.equals("null") ? Double.NaN : Double.parseDouble(word))
        .toArray();
  }

  static String json(double number) {
    return Double.isNaN(number) ? "null" : Double.toString(number);
  }

  /** A scalar gets [bid, ask]. */
  static String mid(double[] args) {
    return json((args[0] + args[1]) / 2);
  }

  /** An aggregate gets [[price, size], ...]. */
  static String vwap(double[] rows) {
    double value = 0, size = 0;
    for (int at = 0; at < rows.length; at += 2) {
      if (Double.isNaN(rows[at + 1])) continue;
      value += rows[at] * rows[at + 1];
      size += rows[at + 1];
    }
    return json(value / size);
  }

  /** A transform gets [text], and answers with any number of rows. */
  static String runs(String line) {
    String next = line.substring(1, line.length() - 1);
    String ended = next.equals(text) ? "[]" : endRun();
    text = next;
    length++;
    return ended;
  }

  static String endRun() {
    String rows = length == 0 ? "[]" : "[[" + text + "," + length + "]]";
    length = 0;
    return rows;
  }

  public static void main(String[] args) throws IOException {
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      out.println(
          switch (args[0]) {
            case "mid" -> mid(numbers(line));
            case "vwap" -> vwap(numbers(line));
            default -> runs(line);
          });
      // weir waits for these answers before it sends more.
      if (!in.ready()) out.flush();
    }
    if (length > 0) out.println(endRun());
    out.flush();
  }
}
