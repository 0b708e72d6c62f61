import java.lang.reflect.Field;
import java.util.Arrays;
import org.apache.beam.runners.jobsubmission.JobServerDriver;
import org.apache.beam.sdk.fn.server.ServerFactory;
import org.apache.beam.sdk.io.FileSystems;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/**
 * Runs one of Beam's job servers on Unix sockets: PrivateJobServer DRIVER_CLASS FLAG...
 *
 * <p>Whatever --job-host says, Beam's own main listens on every interface, and whoever reaches a
 * job server can have it run any command. Its drivers offer no other way to listen.
 */
public class PrivateJobServer {
  public static void main(String[] arguments) throws Exception {
    FileSystems.setDefaultPipelineOptions(PipelineOptionsFactory.create());
    Object flags = Arrays.copyOfRange(arguments, 1, arguments.length);
    Object driver =
        Class.forName(arguments[0]).getMethod("fromParams", String[].class).invoke(null, flags);
    for (String name : new String[] {"jobServerFactory", "artifactServerFactory"}) {
      Field factory = JobServerDriver.class.getDeclaredField(name);
      factory.setAccessible(true);
      factory.set(driver, ServerFactory.createEpollDomainSocket());
    }
    ((JobServerDriver) driver).run();
  }
}
