import java.io.DataInput;
import java.io.DataOutput;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.SequenceFileRecordReader;

/**
 * For each NAME.seq in a folder, Hadoop reads it split by split, describes its records in NAME.seq.txt, and writes them
 * again as NAME.seq.copy. Any other file is expanded by its suffix to NAME.txt.
 */
public class HadoopOracle {
  static final int SPLIT = 150_000;

  public static class Visit implements Writable {
    String page;
    boolean isNew;
    byte rating;
    short port;
    int user;
    long time, step;
    float seconds;
    double share;
    final Text note = new Text();
    final BytesWritable token = new BytesWritable();

    public void write(DataOutput out) throws IOException {
      out.writeUTF(page);
      out.writeBoolean(isNew);
      out.writeByte(rating);
      out.writeShort(port);
      out.writeInt(user);
      out.writeLong(time);
      WritableUtils.writeVLong(out, step);
      out.writeFloat(seconds);
      out.writeDouble(share);
      note.write(out);
      token.write(out);
    }

    public void readFields(DataInput in) throws IOException {
      page = in.readUTF();
      isNew = in.readBoolean();
      rating = in.readByte();
      port = in.readShort();
      user = in.readInt();
      time = in.readLong();
      step = WritableUtils.readVLong(in);
      seconds = in.readFloat();
      share = in.readDouble();
      note.readFields(in);
      token.readFields(in);
    }
  }

  static String describe(Object value) {
    if (value instanceof Visit v) {
      List<Object> fields = List.of(
          v.page, v.isNew, v.rating, v.port, v.user, v.time, v.step, v.seconds, v.share, v.note, v.token);
      List<String> words = new ArrayList<>();
      for (Object field : fields) words.add(describe(field));
      return String.join(" ", words);
    }
    if (value instanceof String text) return HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8));
    if (value instanceof Text text) return HexFormat.of().formatHex(text.copyBytes());
    if (value instanceof BytesWritable bytes) return HexFormat.of().formatHex(bytes.copyBytes());
    if (value instanceof FloatWritable real) return describe(real.get());
    if (value instanceof DoubleWritable real) return describe(real.get());
    if (value instanceof Float real) return describe((double) real);
    if (value instanceof Double real) return Long.toString(Double.doubleToLongBits(real));
    return value.toString();
  }

  static void readAndCopy(File file, Configuration conf) throws IOException {
    Path path = new Path(file.getPath());
    try (var header = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path));
        var text = new PrintWriter(file + ".txt", StandardCharsets.UTF_8);
        var copy = SequenceFile.createWriter(conf,
            SequenceFile.Writer.file(new Path(file + ".copy")),
            SequenceFile.Writer.keyClass(header.getKeyClass()),
            SequenceFile.Writer.valueClass(header.getValueClass()),
            SequenceFile.Writer.metadata(header.getMetadata()),
            SequenceFile.Writer.syncInterval(2000),
            SequenceFile.Writer.compression(header.getCompressionType(), header.getCompressionCodec()))) {
      for (long start = 0; start < file.length(); start += SPLIT) {
        var split = new SequenceFileRecordReader<Object, Object>(conf, new FileSplit(path, start, SPLIT, new String[0]));
        Object key = split.createKey(), value = split.createValue();
        while (split.next(key, value)) {
          text.println(key.hashCode() + "\t" + describe(key) + "\t" + describe(value));
          copy.append(key, value);
        }
        split.close();
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    Configuration conf = new Configuration();
    conf.setClassLoader(HadoopOracle.class.getClassLoader());
    conf.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    conf.setInt("io.seqfile.compress.blocksize", 20_000);
    for (File file : new File(arguments[0]).listFiles()) {
      if (file.getName().endsWith(".seq")) {
        readAndCopy(file, conf);
        continue;
      }
      var codec = new CompressionCodecFactory(conf).getCodec(new Path(file.getPath()));
      try (InputStream in = codec.createInputStream(Files.newInputStream(file.toPath()))) {
        Files.copy(in, new File(file + ".txt").toPath());
      }
    }
  }
}
