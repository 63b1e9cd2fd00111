import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.*;

/** Runs local Hadoop jobs whose mapper cuts lines as Streaming does. Each argument is one job's NAME=VALUE lines. */
public class StreamingOracle extends MapReduceBase implements Mapper<LongWritable, Text, Text, Text> {
    private int fields;

    @Override
    public void configure(JobConf job) {
        fields = job.getInt("stream.num.map.output.key.fields", 1);
    }

    @Override
    public void map(LongWritable offset, Text text, OutputCollector<Text, Text> out, Reporter reporter)
            throws IOException {
        String[] parts = text.toString().split("\t", fields + 1);
        String key = String.join("\t", java.util.Arrays.copyOf(parts, Math.min(fields, parts.length)));
        out.collect(new Text(key), new Text(parts.length > fields ? parts[fields] : ""));
    }

    public static void main(String[] jobs) throws IOException {
        Thread.currentThread().setContextClassLoader(StreamingOracle.class.getClassLoader());
        for (String properties : jobs) {
            JobConf job = new JobConf();
            for (String property : properties.split("\n")) {
                job.set(property.split("=", 2)[0], property.split("=", 2)[1]);
            }
            job.setInt("mapreduce.client.completion.pollinterval", 50);
            job.setMapperClass(StreamingOracle.class);
            job.setOutputKeyClass(Text.class);
            job.setOutputValueClass(Text.class);
            FileInputFormat.setInputPaths(job, new Path(job.get("input")));
            FileOutputFormat.setOutputPath(job, new Path(job.get("output")));
            JobClient.runJob(job);
        }
    }
}
